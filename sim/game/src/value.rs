//! The game's own types, to and from JSON.
//!
//! A stored value names the build that wrote it. A newer build may drop the fields that it does not know. Any
//! other keeps them, or else leaves the whole step to a build that knows them.

use std::{fmt::Display, panic::resume_unwind, sync::OnceLock};

use leasehold_world::{Build, Doc, Hand, Name};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value as Json;
use serde_path_to_error::Segment;

use crate::{
    Game,
    authorship::{knows_all_of, own_hand},
    erased::Unreadable,
    unknown::{self, Unknown},
};

/// Any type that serde can write as JSON and read back.
pub trait Value: Serialize + DeserializeOwned + Send + Sync + 'static {}
impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Value for T {}

/// A [`Value`] that is kept on an entity. A field that was added after it was stored takes its value from
/// `Default`. Inside a list, a map or an `Option` that needs `#[serde(default)]`.
pub trait State: Value + Clone + Default {}
impl<T: Value + Clone + Default> State for T {}

/// An entity's state as an earlier build stored it. A unit's is in `private`, and its `kind` is its record's, or
/// `chunk`, `region` or `login`.
#[derive(Clone, Debug)]
pub struct StoredState {
    /// The [`STATE_VERSION`](Game::STATE_VERSION) that it was stored under.
    pub version: u32,
    /// The entity's or the unit's.
    pub kind: Name,
    /// Change it into the JSON of today's `Public`.
    pub public: Json,
    /// The same for `Private`, or for a unit's state.
    pub private: Json,
}

/// What a [`Doc`] is decoded to.
struct Read<T> {
    value: T,
    unknown: OnceLock<Unknown>,
}

pub(crate) const fn build<G: Game>() -> Build {
    Build { state_version: G::STATE_VERSION, release: G::RELEASE }
}

/// Ends the step like a panic, but with nobody to blame and nothing printed.
pub(crate) fn wait(cause: impl Display) -> ! {
    resume_unwind(Box::new(Unreadable(cause.to_string())))
}

pub(crate) fn require_version<G: Game>(state_version: u32) {
    if state_version > G::STATE_VERSION {
        wait(format_args!("it has state version {state_version}"));
    }
}

fn to_json(what: &str, value: &impl Value) -> String {
    serde_json::to_string(value).unwrap_or_else(|error| panic!("{what} cannot be written as JSON: {error}"))
}

/// Panics unless the value fits the limit and reads back, so that nothing unreadable is ever stored.
fn checked<T: Value>(what: &str, doc: Doc, limit: usize, unknown: OnceLock<Unknown>) -> Doc {
    let bytes = doc.json().len();
    assert!(bytes <= limit, "{what} has {bytes} bytes as JSON, and the limit is {limit}");
    doc.decoded(|json| {
        let value = serde_json::from_str::<T>(json)
            .unwrap_or_else(|error| panic!("{what} does not read back (is a number NaN?): {error}"));
        Read { value, unknown }
    });
    doc
}

/// For a value that only clients read.
pub(crate) fn encode<T: Value>(what: &str, value: &T, limit: usize) -> Doc {
    checked::<T>(what, Doc::new(to_json(what, value)), limit, Unknown::Nothing.into())
}

/// For a value that game code reads again, perhaps in another build.
pub(crate) fn store<G: Game, T: Value>(what: &str, value: &T, limit: usize) -> Doc {
    checked::<T>(
        what,
        Doc::written_by(build::<G>(), own_hand(), to_json(what, value)),
        limit,
        Unknown::Nothing.into(),
    )
}

/// Stores state in place of `before`, with the fields of that which this build does not know.
pub(crate) fn replace<G: Game, T: State>(what: &str, before: &Doc, state: &T, limit: usize) -> Doc {
    let Unknown::Outer(fields) = unknown_in::<G, T>(before, read::<G, T>(before)) else {
        return store::<G, T>(what, state, limit);
    };
    let json = unknown::put_back(fields, &to_json(what, state)).unwrap_or_else(|error| wait(error));
    // What looked unknown was an alias, and the field would now be there twice.
    if before.writer() == build::<G>() && serde_json::from_str::<T>(&json).is_err() {
        return store::<G, T>(what, state, limit);
    }
    let hand = if before.writer() > build::<G>() { Hand::Older } else { before.hand() };
    checked::<T>(what, Doc::written_by(before.writer(), hand, json), limit, OnceLock::new())
}

/// As a migration left it. This build may drop what it does not know of it, and no earlier one.
pub(crate) fn migrated<G: Game>(json: &Json) -> Doc {
    Doc::written_by(
        Build { release: G::RELEASE.saturating_sub(1), ..build::<G>() },
        Hand::Unknown,
        json.to_string(),
    )
}

pub(crate) fn untyped(doc: &Doc) -> Json {
    serde_json::from_str(doc.json()).unwrap_or_else(|error| panic!("a stored value is not JSON: {error}"))
}

/// What an earlier build wrote, this one has to be able to read.
fn fail<G: Game>(doc: &Doc, cause: impl Display) -> ! {
    if knows_all_of(build::<G>(), doc) { panic!("{cause}") } else { wait(cause) }
}

fn find_unknown<G: Game>(doc: &Doc, value: &impl Value) -> Unknown {
    // The same types may write a null that they leave out once they have read it.
    Unknown::in_json(doc.json(), value, doc.writer() == build::<G>())
        .unwrap_or_else(|error| panic!("a value cannot be written again: {error}"))
}

fn refuse_any(unknown: &Unknown) {
    if let Some(field) = unknown.example() {
        wait(format_args!("it has the unknown field {field}"));
    }
}

/// A value that its step uses up.
pub(crate) fn message<G: Game>(doc: &Doc) -> G::Message {
    let message = serde_json::from_str(doc.json())
        .unwrap_or_else(|error| fail::<G>(doc, format_args!("a stored message cannot be read: {error}")));
    if !knows_all_of(build::<G>(), doc) {
        refuse_any(&find_unknown::<G>(doc, &message));
    }
    message
}

/// Well-formed JSON that this build cannot read whole may be a newer client's, if a newer build is expected.
pub(crate) fn input<G: Game>(doc: &Doc, expects_newer: bool) -> serde_json::Result<G::Input> {
    let input = serde_json::from_str(doc.json());
    match &input {
        // A field that the type skips can still be nested too deeply to compare, or hold a number like 1e999.
        Ok(input) if expects_newer => refuse_any(&Unknown::in_json(doc.json(), input, false)?),
        Err(error) if expects_newer && error.is_data() => wait(error),
        _ => {}
    }
    input
}

fn parse<T: State>(json: &str) -> serde_json::Result<Read<T>> {
    let value = serde_json::from_str(json).or_else(|_| with_added_fields(json))?;
    Ok(Read { value, unknown: OnceLock::new() })
}

fn read<G: Game, T: State>(doc: &Doc) -> &Read<T> {
    require_version::<G>(doc.writer().state_version);
    doc.decoded(|json| {
        parse(json).unwrap_or_else(|error| {
            fail::<G>(
                doc,
                format_args!("stored state cannot be read; raise STATE_VERSION and migrate it: {error}"),
            )
        })
    })
}

fn unknown_in<'a, G: Game, T: State>(doc: &Doc, read: &'a Read<T>) -> &'a Unknown {
    let is_ours_to_drop = knows_all_of(build::<G>(), doc);
    read.unknown
        .get_or_init(|| if is_ours_to_drop { Unknown::Nothing } else { find_unknown::<G>(doc, &read.value) })
}

/// State that the step may change, through [`replace`].
pub(crate) fn state<G: Game, T: State>(doc: &Doc) -> &T {
    let read = read::<G, T>(doc);
    if let inner @ Unknown::Inner(_) = unknown_in::<G, T>(doc, read) {
        refuse_any(inner);
    }
    &read.value
}

/// State that the step uses up.
pub(crate) fn whole_state<G: Game, T: State>(doc: &Doc) -> T {
    let read = read::<G, T>(doc);
    refuse_any(unknown_in::<G, T>(doc, read));
    read.value.clone()
}

/// Another entity's state, of which looking loses nothing.
pub(crate) fn view<G: Game>(doc: &Doc) -> &G::Public {
    &read::<G, G::Public>(doc).value
}

/// Fills in only the structs that fail to read, so that a map does not get the default's keys back.
fn with_added_fields<T: State>(json: &str) -> serde_json::Result<T> {
    let (mut stored, default) = (serde_json::from_str::<Json>(json)?, serde_json::to_value(T::default())?);
    loop {
        let error = match serde_path_to_error::deserialize(&stored) {
            Ok(state) => return Ok(state),
            Err(error) => error,
        };
        let descend = |(stored, default): (_, _), segment: &Segment| match segment {
            Segment::Map { key } | Segment::Enum { variant: key } => {
                Some((Json::get_mut(stored, key)?, Json::get(default, key)?))
            }
            Segment::Seq { .. } | Segment::Unknown => None,
        };
        match error.path().iter().try_fold((&mut stored, &default), descend) {
            Some((Json::Object(fields), Json::Object(defaults)))
                if defaults.keys().any(|key| !fields.contains_key(key)) =>
            {
                defaults
                    .iter()
                    .for_each(|(key, value)| _ = fields.entry(key).or_insert_with(|| value.clone()));
            }
            _ => return Err(error.into_inner()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        collections::BTreeMap,
        panic::{AssertUnwindSafe, catch_unwind},
    };

    use serde::Deserialize;

    use super::*;

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Hero {
        items: BTreeMap<String, u32>,
        stats: Stats,
        mana: f32,
    }

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Stats {
        might: u32,
        luck: u32,
    }

    impl Default for Hero {
        fn default() -> Self {
            Self { items: [("sword".into(), 1)].into(), stats: Stats { might: 1, luck: 7 }, mana: 50.0 }
        }
    }

    /// State version 1, at this release.
    struct At<const RELEASE: u32>;

    impl<const RELEASE: u32> Game for At<RELEASE> {
        const GENERATOR_VERSION: u32 = 1;
        const RELEASE: u32 = RELEASE;
        type Terrain = ();
        type Public = Hero;
        type Private = ();
        type Input = Stats;
        type Message = Stats;
        type Event = ();

        fn generate(&self, _: &mut crate::Site) {}
    }

    fn second(json: &str) -> Doc {
        Doc::written_by(build::<At<2>>(), Hand::Unknown, json.into())
    }

    fn waits<T>(step: impl FnOnce() -> T) -> bool {
        catch_unwind(AssertUnwindSafe(step)).is_err_and(|payload| payload.is::<Unreadable>())
    }

    #[test]
    fn added_fields_get_their_defaults_and_nothing_else_changes() {
        let stored = Doc::new(r#"{"items": {}, "stats": {"might": 9}}"#.into());
        assert_eq!(
            state::<At<1>, Hero>(&stored),
            &Hero { items: [].into(), stats: Stats { might: 9, luck: 7 }, mana: 50.0 }
        );
    }

    #[test]
    #[should_panic(expected = "raise STATE_VERSION")]
    fn a_changed_type_is_never_replaced_by_its_default() {
        state::<At<1>, Hero>(&Doc::new(r#"{"items": 3}"#.into()));
    }

    #[test]
    #[should_panic(expected = "does not read back")]
    fn state_that_could_not_be_loaded_again_is_not_stored() {
        encode("state", &Hero { mana: f32::NAN, ..Hero::default() }, 1000);
    }

    #[test]
    fn an_outer_field_is_kept_by_all_but_a_newer_build() {
        fn edited<G: Game>() -> Doc {
            let once = replace::<G, _>("state", &second(r#"{"pet": "owl"}"#), &Hero::default(), 1000);
            replace::<G, _>("state", &once, &Hero { mana: 1.0, ..Hero::default() }, 1000)
        }
        for kept in [edited::<At<1>>(), edited::<At<2>>()] {
            assert_eq!((&untyped(&kept)["pet"], &untyped(&kept)["mana"]), (&"owl".into(), &1.0.into()));
            assert_eq!(kept.writer(), build::<At<2>>());
        }
        assert!(!edited::<At<3>>().json().contains("pet"));
    }

    #[test]
    fn what_an_older_build_has_put_back_never_holds_up_the_newer() {
        let edited = replace::<At<1>, _>("state", &second(r#"{"pet": "owl"}"#), &Hero::default(), 1000);
        let with_removed_field = edited.json().replace("\"luck\"", "\"removed\":1,\"luck\"");
        let stored = Doc::written_by(edited.writer(), edited.hand(), with_removed_field);
        assert_eq!(state::<At<2>, Hero>(&stored), &Hero::default());
    }

    #[test]
    fn aliases_and_nulls_of_the_same_types_are_not_unknown() {
        #[derive(Clone, Default, Serialize, Deserialize)]
        struct Slot {
            #[serde(skip_serializing_if = "Option::is_none")]
            note: Option<Json>,
        }
        #[derive(Clone, Default, Serialize, Deserialize)]
        struct Renamed {
            #[serde(alias = "hp")]
            health: u8,
            slot: Slot,
        }
        let stored = second(r#"{"hp": 7, "slot": {"note": null}}"#);
        let edited = replace::<At<2>, Renamed>("state", &stored, state::<At<2>, Renamed>(&stored), 1000);
        assert_eq!(edited.json(), r#"{"health":7,"slot":{}}"#);
    }

    #[test]
    fn what_cannot_be_kept_makes_the_step_wait() {
        let (hero, stats) = (r#"{"stats": {"wit": 1}}"#, r#"{"might": 1, "luck": 1, "wit": 1}"#);
        assert!(
            waits(|| state::<At<1>, Hero>(&second(hero)).mana) && waits(|| message::<At<1>>(&second(stats)))
        );
        assert!(
            waits(|| state::<At<2>, Hero>(&second(hero)).mana) && waits(|| message::<At<1>>(&second("[]")))
        );
        assert!(waits(|| whole_state::<At<1>, Hero>(&second(r#"{"pet": 1}"#))));
        assert_eq!(view::<At<1>>(&second(hero)), &Hero::default());
        assert_eq!(state::<At<3>, Hero>(&second(hero)), &Hero::default());
        assert_eq!(message::<At<3>>(&second(stats)).luck, 1);
    }

    #[test]
    fn an_input_waits_only_if_a_newer_build_might_read_it() {
        let read = |json: &str, expects_newer| input::<At<1>>(&Doc::new(json.into()), expects_newer);
        let longer = r#"{"might": 1, "luck": 1, "wit": 1}"#;
        assert!(waits(|| read(longer, true)) && waits(|| read("7", true)));
        assert!(read(longer, false).is_ok() && read("7", false).is_err() && read("{not JSON", true).is_err());
    }
}
