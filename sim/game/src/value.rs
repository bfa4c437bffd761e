//! The game's own types, to and from JSON.

use leasehold_world::{Doc, Name};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value as Json;
use serde_path_to_error::Segment;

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
    pub version: u32,
    pub kind: Name,
    pub public: Json,
    pub private: Json,
}

/// Panics unless the value fits the limit and reads back, so that nothing unreadable is ever stored.
pub(crate) fn encode<T: Value>(what: &str, value: &T, limit: usize) -> Doc {
    let json = serde_json::to_string(value)
        .unwrap_or_else(|error| panic!("{what} cannot be written as JSON: {error}"));
    assert!(json.len() <= limit, "{what} has {} bytes as JSON, and the limit is {limit}", json.len());
    let doc = Doc::new(json);
    doc.decoded::<T>(|json| {
        serde_json::from_str(json)
            .unwrap_or_else(|error| panic!("{what} does not read back (is a number NaN?): {error}"))
    });
    doc
}

pub(crate) fn decode<T: Value>(doc: &Doc) -> T {
    serde_json::from_str(doc.json())
        .unwrap_or_else(|error| panic!("a stored message cannot be read: {error}"))
}

pub(crate) fn state<T: State>(doc: &Doc) -> &T {
    doc.decoded(|json| {
        let read = serde_json::from_str(json).or_else(|_| with_added_fields(json));
        read.unwrap_or_else(|error| {
            panic!("stored state cannot be read; raise STATE_VERSION and migrate it: {error}")
        })
    })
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
    use std::collections::BTreeMap;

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

    #[test]
    fn added_fields_get_their_defaults_and_nothing_else_changes() {
        let stored = Doc::new(r#"{"items": {}, "stats": {"might": 9}}"#.into());
        assert_eq!(
            state::<Hero>(&stored),
            &Hero { items: [].into(), stats: Stats { might: 9, luck: 7 }, mana: 50.0 }
        );
    }

    #[test]
    #[should_panic(expected = "raise STATE_VERSION")]
    fn a_changed_type_is_never_replaced_by_its_default() {
        state::<Hero>(&Doc::new(r#"{"items": 3}"#.into()));
    }

    #[test]
    #[should_panic(expected = "does not read back")]
    fn state_that_could_not_be_loaded_again_is_not_stored() {
        encode("state", &Hero { mana: f32::NAN, ..Hero::default() }, 1000);
    }
}
