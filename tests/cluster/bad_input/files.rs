//! World files and JSON Lines as people save and type them.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use super::{
    assert_refused, run, said,
    samples::{LINES, WORLD},
};
use crate::dev;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn saved_in_other_ways(text: &str) -> Vec<Vec<u8>> {
    let (marked, windows) = (format!("\u{feff}{text}"), text.replace('\n', "\r\n"));
    vec![
        utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        marked.into(),
        windows.into(),
        format!("\n \n{}\n", text.replace('\n', " \t\n\n")).into(),
        text.trim_end().into(),
    ]
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|letter| letter as u8).collect()
}

fn check(file: impl AsRef<[u8]>) -> (bool, String) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("world.toml");
    fs::write(&path, file).unwrap();
    run(&["world", "check", path.to_str().unwrap()])
}

#[test]
fn a_world_file_compiles_to_the_same_plan_however_it_is_saved() {
    let clean = check(WORLD);
    assert!(clean.0 && clean != check(WORLD.replace('ë', "e")), "{clean:?}");
    let typed = [WORLD.replace("64.0", "64"), WORLD.replace("radius = 14", "radius = 1.4e1")];
    for file in saved_in_other_ways(WORLD).into_iter().chain(typed.map(Vec::from)) {
        assert_eq!(check(file), clean);
    }
}

#[test]
fn a_world_files_fault_is_named_with_its_line() {
    let line_of = |text: &str| 1 + WORLD.lines().position(|line| line.contains(text)).unwrap();
    for (clean, typed, cause) in [
        ("chunk_size", "chunk_sise", "unknown field `chunk_sise`"),
        ("centre", "center", "unexpected keys in table: center"),
        ("guests", "guest", "unknown field `guest`"),
        ("tick_hz = 20", "tick_hz = 20.5", "invalid type: floating point `20.5`"),
        ("64.0", "\"64\"", "invalid type: string \"64\""),
        ("from = [3, 0]", "from = [3, 0, 0]", "this takes 2 numbers, for x and z, and has 3"),
        ("[9, 0]", "[9, 0, 5]", "this takes 2 numbers, for x and z, and has 3"),
        ("[2, 1]", "[2, 1, 4]", "this takes 2 numbers, for x and z, and has 3"),
        ("[32, 0, 35]", "[32,5, 0, 35]", "this takes 3 numbers, for x, y and z, and has 4"),
        ("[30, 5, 30]", "[30, 30]", "this takes 3 numbers, for x, y and z, and has 2"),
    ] {
        let file = WORLD.replace(clean, typed).replace('\n', "\r\n");
        assert_refused(check(file), &format!("world.toml:{}: {cause}", line_of(clean)));
    }
    for file in [latin1(WORLD), [&b"\xef\xbb\xbf"[..], &latin1(WORLD)].concat()] {
        assert_refused(check(file), &format!("world.toml:{}: this is not UTF-8", line_of("Zoë")));
    }
    assert_refused(check(utf16(WORLD, u16::to_le_bytes)), "world.toml:1: this is not UTF-8");
}

#[tokio::test]
async fn lines_apply_alike_however_they_are_saved_or_name_their_fault() {
    let dev = dev().await;
    let apply = async |file: Vec<u8>| {
        fs::write(dev.path("lines"), file).unwrap();
        let mut command = dev.command(&["state", "apply", &dev.path("lines")]);
        said(command.arg("--json").output().await)
    };
    let typed = [
        LINES.replace(": 5", ": 5.0").replace(": 3", ": \"3\"").replace("0,0", "0, 0"),
        LINES.replace("{\"op", "\u{feff}{\"op"),
    ];
    for file in saved_in_other_ways(LINES).into_iter().chain(typed.map(Vec::from)) {
        let (succeeded, printed) = apply(file).await;
        assert!(succeeded, "{printed}");
        let results = printed.lines().map(|line| {
            let result: Value = serde_json::from_str(line).unwrap();
            format!("{} {} {}", result["outcome"], result["entry"]["value"], result["entry"]["payload"])
        });
        let expected = [
            r#""applied" 5 "Wm/Dqw==""#,
            r#""read" 5 "Wm/Dqw==""#,
            r#""applied" 4 "aGk=""#,
            r#""conflict" 4 "aGk=""#,
            r#""applied" null null"#,
        ];
        assert_eq!(Vec::from_iter(results), expected);
    }
    for (file, cause) in [
        (format!("\r\n{}", LINES.replace("value", "vaule")).into(), r#"line 2: \"vaule\" is not a key"#),
        (LINES.replace(": 4", ": 4.5").into(), r#"line 3: \"to\" is 4.5"#),
        (latin1(LINES), "line 1: it is not UTF-8"),
        (utf16(LINES, u16::to_le_bytes), "line 1: it is not UTF-8"),
    ] {
        assert_refused(apply(file).await, cause);
    }
}
