use leasehold_world::{
    Capabilities, ChunkId, UnitId,
    demand::{BadNeed, Need},
    fidelity::Tier,
};

use super::*;
use crate::{Kind, ParticipantType};

const CASTLE: &str = "seed = 7\nchunk_size = 32.0\n\n[[region]]\nname = \"castle\"\n\
    areas = [{ from = [2, 2], to = [-1, 0] }]\n";
const ALL: &str = r#"["represented", "background", "enterable", "full"]"#;

fn catalog() -> Catalog {
    let check_config: fn(&str) -> _ =
        |json| if json.contains("wet") { Err("too wet".into()) } else { Ok(()) };
    let kind = |modes: &[&str]| ParticipantType {
        modes: modes.iter().map(ToString::to_string).collect(),
        follows_capabilities: false,
        check_config: Some(check_config),
    };
    Catalog {
        types: [(Name::new("plain"), kind(&[])), (Name::new("weather"), kind(&["calm"]))].into(),
        pieces: [Name::new("walls")].into(),
    }
}

fn faults(text: &str) -> String {
    Plan::compile("w", text, &catalog()).unwrap_err().to_string()
}

/// Each participant is on a line of its own, from line 4.
fn profile(participants: &[&str]) -> String {
    let lines = participants.iter().map(|fields| format!("{{ {} }},\n", fields.replace("ALL", ALL)));
    format!("[[profile]]\nid = \"p\"\nparticipant = [\n{}]", String::from_iter(lines))
}

#[test]
fn each_chunk_is_in_one_region() {
    let plan: Plan = CASTLE.parse().unwrap();
    assert_eq!(plan.region_of(ChunkId::overworld(-1, 2)).as_str(), "castle");
    assert_eq!(plan.region_of(ChunkId::overworld(3, 2)).as_str(), "wilderness");
}

#[test]
fn a_file_as_people_save_it_gives_the_same_plan() {
    let saved = format!("\u{feff}{}", CASTLE.replace('\n', "\r\n").replace("32.0", "32"));
    assert_eq!(saved.parse::<Plan>().unwrap(), CASTLE.parse().unwrap());
    assert_ne!(
        CASTLE.parse::<Plan>().unwrap().edition,
        CASTLE.replace("[2, 2]", "[2, 3]").parse::<Plan>().unwrap().edition
    );
}

#[test]
fn the_standard_profile_runs_what_each_tier_says() {
    let (plan, chunk) = ("".parse::<Plan>().unwrap(), UnitId::Chunk(ChunkId::overworld(0, 0)));
    let kinds =
        |tier| Vec::from_iter(plan.nodes_of(chunk, Tier(tier)).2.iter().map(|node| node.kind.clone()));
    let content = Kind::Content { has_terrain: true, pieces: vec![] };
    assert_eq!(kinds(0), []);
    assert_eq!(kinds(1), [content.clone(), Kind::Replication]);
    assert_eq!(kinds(2), [content.clone(), Kind::Simulation { every: 20 }, Kind::Replication]);
    assert_eq!(kinds(4), [content, Kind::Collision, Kind::Simulation { every: 1 }, Kind::Replication]);
}

#[test]
fn a_need_gets_the_lowest_tier_that_has_it_or_is_refused_whole() {
    let (plan, castle, wilderness) =
        (CASTLE.parse::<Plan>().unwrap(), Name::new("castle"), Name::new("wilderness"));
    let all = plan.resolve(&Need::new(castle, Capabilities::BACKGROUND | Capabilities::ENTERABLE)).unwrap();
    assert_eq!((all.tier, all.chunks.len()), (Tier(3), 12));
    let (need, inside, outside) =
        (Need::new(castle, Capabilities::FULL), ChunkId::overworld(0, 0), ChunkId::overworld(9, 9));
    let (cave, rain): (ChunkId, Capabilities) = ("cave/0,0".parse().unwrap(), "a.rain".parse().unwrap());
    for (need, expected) in [
        (need.clone().in_chunks([]), BadNeed::NoChunks),
        (
            need.clone().in_chunks([inside, outside]),
            BadNeed::ForeignChunk { chunk: outside, owner: wilderness, region: castle },
        ),
        (need.in_chunks([inside, cave]), BadNeed::UnknownChunk(cave)),
        (Need::new(wilderness, Capabilities::FULL), BadNeed::Endless(wilderness)),
        (Need::new(Name::new("moon"), Capabilities::FULL), BadNeed::UnknownRegion(Name::new("moon"))),
        (
            Need::new(castle, Capabilities::FULL | rain.clone()),
            BadNeed::Lacking { profile: Name::new("standard"), lacking: rain },
        ),
    ] {
        assert_eq!(plan.resolve(&need).unwrap_err(), expected);
    }
    let vast: Plan = CASTLE.replace("[2, 2]", "[2000000000, 2000000000]").parse().unwrap();
    assert_eq!(vast.resolve(&Need::new(castle, Capabilities::FULL)).unwrap_err(), BadNeed::TooManyChunks);
}

#[test]
fn faults_name_their_line_and_cause() {
    let overlapping =
        format!("{CASTLE}[[region]]\nname = \"mine\"\nareas = [{{ from = [2, 0], to = [9, 9] }}]");
    for (text, expected) in [
        ("seed = 1\nchunksize = 3", "w:2: unknown field `chunksize`"),
        (
            "chunk_size = nan\ntick_hz = 0",
            "w:1: chunk_size is NaN, and must be from 1 to 4096\nw:2: tick_hz is 0",
        ),
        ("[[region]]\nname = \"a\"\nspace = \"cave\"\nareas = []", "w:3: this world has no space named"),
        (
            "[[zone]]\nname = \"a\"\nshape.sphere = { centre = [0, 0, 0], radius = -1 }",
            "w:2: zone \"a\": its size",
        ),
        ("default_profile = \"none\"", "w:1: there is no profile with the id \"none\""),
        (&overlapping, "w:9: \"mine\" overlaps \"castle\", so overworld/2,0 has two owners"),
    ] {
        assert!(faults(text).starts_with(expected), "{}", faults(text));
    }
}

#[test]
fn every_break_in_a_ladder_is_named() {
    let text = r#"[[profile]]
        id = "p"
        tiers = [
          { name = "off", capabilities = ["a.hum"] },
          { name = "far", capabilities = ["represented", "leasehold.near"] },
          { name = "far", capabilities = ["represented"] },
          { name = "top", capabilities = ["represented", "enterable"] },
        ]"#;
    let expected = [
        "w:4: the first tier is off and has nothing",
        "w:5: \"far\" must have all that \"off\" has, and lacks a.hum",
        "w:5: \"leasehold.near\" is not a capability",
        "w:6: there is already a tier named \"far\"",
        "w:6: \"far\" adds nothing to \"far\"",
        "w:7: \"top\" has enterable without background",
        "w:7: the last tier must have all four standard capabilities, and \"top\" lacks background, full",
    ];
    let found = faults(text);
    assert!(
        found.lines().count() == expected.len()
            && found.lines().zip(expected).all(|(line, start)| line.starts_with(start)),
        "{found}"
    );
}

#[test]
fn each_fault_of_a_participant_is_named_and_nothing_else() {
    let plain = |more: &str| format!(r#"type = "plain", settings = [{{ tiers = ALL }}], {more}"#);
    let walls = r#"type = "content", settings = [{ tiers = ALL, config.pieces = ["walls"] }]"#;
    let pool =
        r#"slot = "p", type = "pool", settings = [{ tiers = ALL, config = { piece = "walls", size = 2 } }]"#;
    let cases: &[(&[&str], &str)] = &[
        (
            &[
                r#"slot = "a", type = "plain", settings = [{ tiers = ["represented", "background", "full"] }]"#,
            ],
            "w:4: \"a\" has no setting for \"enterable\"",
        ),
        (
            &[
                r#"slot = "a", type = "plain", settings = [{ tiers = ALL }, { tiers = ["full"], enabled = false }]"#,
            ],
            "w:4: \"a\" has two settings for \"full\"",
        ),
        (
            &[r#"slot = "a", type = "plain", settings = [{ tiers = ALL }, { tiers = ["off"] }]"#],
            "w:4: \"a\" cannot be enabled in \"off\"",
        ),
        (
            &[r#"slot = "a", type = "plain", settings = [{ tiers = ALL }, { tiers = ["high"] }]"#],
            "w:4: this profile has no tier named \"high\"",
        ),
        (
            &[r#"slot = "a", type = "fog", settings = [{ tiers = ALL }]"#],
            "w:4: the game has registered no participant type named \"fog\"",
        ),
        (
            &[r#"slot = "a", type = "weather", settings = [{ tiers = ALL, mode = "wild" }]"#],
            "w:4: \"weather\" has no mode \"wild\"; its modes are calm",
        ),
        (
            &[r#"slot = "a", type = "plain", settings = [{ tiers = ALL, config.wet = 1 }]"#],
            "w:4: the config does not fit \"plain\": too wet",
        ),
        (
            &[r#"slot = "a", type = "content", settings = [{ tiers = ALL, config.pieces = ["moat"] }]"#],
            "w:4: the game has registered no content named \"moat\"",
        ),
        (
            &[&plain(r#"slot = "a""#), &plain(r#"slot = "a""#)],
            "w:5: there is already a participant in the slot \"a\"",
        ),
        (&[&plain(r#"slot = "a", depends_on = ["b"]"#)], "w:4: \"a\" depends on \"b\", which is no slot"),
        (
            &[&plain(r#"slot = "a", depends_on = ["3,4/content"]"#)],
            "w:4: \"a\" cannot depend on another chunk's participant",
        ),
        (
            &[&plain(r#"slot = "a", depends_on = ["a"]"#)],
            "w:4: these participants depend on each other in a cycle: a",
        ),
        (
            &[&plain(r#"slot = "a", depends_on = ["b"]"#), &plain(r#"slot = "b", depends_on = ["a"]"#)],
            "w:5: these participants depend on each other in a cycle: a, b",
        ),
        (
            &[&plain(r#"slot = "a", required = false"#), &plain(r#"slot = "b", depends_on = ["a"]"#)],
            "w:5: \"b\" is required, and cannot depend on \"a\"",
        ),
        (
            &[&plain(r#"slot = "a", scope = "region", depends_on = ["content"]"#)],
            "w:4: \"a\" is region-wide, and cannot depend on \"content\"",
        ),
        (
            &[&plain(r#"slot = "a", depends_on = ["replication"]"#)],
            "w:4: \"a\" would commit before \"replication\"",
        ),
        (
            &[
                r#"slot = "a", type = "plain", depends_on = ["collision"], settings = [{ tiers = ["represented"], enabled = false }, { tiers = ["background", "enterable", "full"] }]"#,
            ],
            "w:4: \"a\" depends on \"collision\", which is disabled in \"background\"",
        ),
        (
            &[&format!(r#"slot = "a", {walls}"#), &format!(r#"slot = "b", {walls}"#)],
            "w:5: the content \"walls\" has two owners, \"a\" and \"b\"",
        ),
        (
            &[
                r#"slot = "collision", type = "collision", settings = [{ tiers = ["represented", "background", "full"] }, { tiers = ["enterable"], enabled = false }]"#,
            ],
            "w:2: the tier \"enterable\" needs collision",
        ),
    ];
    for (participants, expected) in cases {
        let found = faults(&profile(participants));
        assert!(found.starts_with(expected) && found.lines().count() == 1, "{found}");
    }
    assert!(
        faults(&profile(&[pool]))
            .starts_with("w:4: the pool \"p\" depends on no content of its own scope that has \"walls\"")
    );
    let sound = profile(&[&format!(r#"slot = "a", {walls}"#), &format!(r#"{pool}, depends_on = ["a"]"#)]);
    let plan = Plan::compile("w", &sound, &catalog()).unwrap();
    assert_eq!(catalog().objection_to(&plan), None);
    assert_eq!(
        Catalog::default().objection_to(&plan).unwrap(),
        "the game has registered no content named \"walls\""
    );
}

#[test]
fn rules_are_checked_as_one_graph() {
    let regions =
        String::from_iter(["a", "b", "c"].map(|name| format!("{{ name = \"{name}\", areas = [] }}, ")));
    let world = |rules: &[(&str, &str)]| {
        let rule = |(from, to): &(_, _)| {
            format!(
                "{{ region = \"{from}\", when = \"full\", needs = \"{to}\", capabilities = [\"full\"] }},\n"
            )
        };
        format!("region = [{regions}]\nrule = [\n{}]", String::from_iter(rules.iter().map(rule)))
    };
    for (rules, expected) in [
        (&[("a", "d")][..], "w:3: this world has no region named \"d\""),
        (&[("a", "a")], "w:3: \"a\" cannot need itself"),
        (
            &[("a", "wilderness")],
            "w:3: the region \"wilderness\" has no edge, so a demand must name its chunks",
        ),
        (&[("a", "b"), ("a", "b")], "w:4: there is already a rule that \"a\" needs \"b\" when it has full"),
        (&[("a", "b"), ("b", "c"), ("c", "a")], "w:5: these regions need each other in a cycle: a, b, c"),
    ] {
        assert_eq!(faults(&world(rules)), expected);
    }
    let plan: Plan = world(&[("c", "b"), ("b", "a"), ("c", "a")]).parse().unwrap();
    assert!(
        ["c", "b", "a"]
            .map(|name| plan.shutdown_rank(UnitId::Region(Name::new(name))))
            .is_sorted_by(|a, b| a < b)
    );
}

#[test]
fn a_template_has_an_edge_an_entrance_inside_it_and_a_region() {
    let text = format!(
        "{CASTLE}[[template]]\nname = \"crypt\"\nchunks = [2, 1]\nentrance = [40, 0, 4]\nregion = \"castle\"\n"
    );
    let (plan, chunk): (Plan, fn(&str) -> ChunkId) = (text.parse().unwrap(), |text| text.parse().unwrap());
    assert_eq!(plan.region_of(chunk("crypt.7/1,0")).as_str(), "castle");
    let exists = ["crypt.7/1,0", "crypt.7/2,0", "crypt.7/0,-1", "cave.7/0,0"]
        .map(|text| plan.require_chunk(chunk(text)).is_ok());
    assert_eq!(exists, [true, false, false, false]);
    for (edited, fault) in [
        (
            text.replace("[40,", "[64,"),
            "w:8: the entrance of \"crypt\" is outside its chunks, which start at 0,0",
        ),
        (text.replace("[2, 1]", "[17, 1]"), "w:8: \"crypt\" must have 1 to 16 chunks along each side"),
        (
            text.replace("region = \"castle", "region = \"moon"),
            "w:11: this world has no region named \"moon\"",
        ),
        (
            format!("{text}[[template]]\nname = \"crypt\"\nentrance = [1, 0, 1]"),
            "w:13: there is already a template named \"crypt\"",
        ),
        ("start_speed = -1".into(), "w:1: start_speed is -1.0, and must be from 0 to 86400"),
        ("spaces = [\"crypt.1\"]".into(), "w:1: a name with a dot is an instance's; declare a [[template]]"),
    ] {
        assert_eq!(faults(&edited), fault);
    }
}
