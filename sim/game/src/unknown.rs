//! Finds the fields of a stored value that this build's types have no place for.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::{Value as Json, value::RawValue};

type Fields = BTreeMap<String, Box<RawValue>>;

pub(crate) enum Unknown {
    Nothing,
    /// Fields of the outermost struct, and no others.
    Outer(Fields),
    /// A field further in, by its path. Game code may move or copy what has it, and nothing can follow that.
    Inner(String),
}

impl Unknown {
    /// What `stored` has, and `value`, which was read from it, has not.
    ///
    /// It compares what is written, because serde tells nobody what it skips inside tagged or flattened types.
    pub fn in_json(stored: &str, value: &impl Serialize, skips_nulls: bool) -> serde_json::Result<Self> {
        let known = serde_json::to_string(value)?;
        if known == stored {
            return Ok(Self::Nothing);
        }
        let (mut had, known) = (serde_json::from_str::<Json>(stored)?, serde_json::from_str::<Json>(&known)?);
        if skips_nulls {
            remove_nulls(&mut had);
        }
        let mut outer = Fields::new();
        if let (Json::Object(had), Json::Object(known)) = (&mut had, &known) {
            outer = serde_json::from_str(stored)?;
            outer.retain(|name, _| had.contains_key(name) && !known.contains_key(name));
            had.retain(|name, _| known.contains_key(name));
        }
        let mut surplus = HashMap::new();
        count_paths(&had, &mut Vec::new(), 1, &mut surplus);
        count_paths(&known, &mut Vec::new(), -1, &mut surplus);
        Ok(match surplus.into_iter().filter(|(_, count)| *count > 0).min() {
            Some((path, _)) => Self::Inner(path.join(".")),
            None if outer.is_empty() => Self::Nothing,
            None => Self::Outer(outer),
        })
    }

    pub fn example(&self) -> Option<&str> {
        match self {
            Self::Nothing => None,
            Self::Outer(fields) => fields.keys().next().map(String::as_str),
            Self::Inner(path) => Some(path),
        }
    }
}

/// Fails unless `json` is an object.
pub(crate) fn put_back(unknown: &Fields, json: &str) -> serde_json::Result<String> {
    let mut fields = unknown.clone();
    fields.extend(serde_json::from_str::<Fields>(json)?);
    serde_json::to_string(&fields)
}

fn remove_nulls(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(remove_nulls),
        Json::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(remove_nulls);
        }
        _ => {}
    }
}

/// Places in lists are left out of a path, since a set is written in any order.
fn count_paths<'a>(
    json: &'a Json,
    path: &mut Vec<&'a str>,
    by: isize,
    counts: &mut HashMap<Vec<&'a str>, isize>,
) {
    match json {
        Json::Array(items) => items.iter().for_each(|item| count_paths(item, path, by, counts)),
        Json::Object(fields) => {
            for (name, field) in fields {
                path.push(name);
                *counts.entry(path.clone()).or_default() += by;
                count_paths(field, path, by, counts);
                path.pop();
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    struct Item {
        id: u8,
    }

    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Tagged {
        Bare,
        Marked { mark: u8 },
    }

    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    enum Holder {
        Hand(Item),
        Belt { item: Item },
    }

    #[derive(Debug, Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Pack {
        list: Vec<Item>,
        map: BTreeMap<u8, Item>,
        option: Option<Item>,
        tagged: Vec<Tagged>,
        set: BTreeSet<Holder>,
    }

    fn find(json: &str) -> Unknown {
        Unknown::in_json(json, &serde_json::from_str::<Pack>(json).unwrap(), false).unwrap()
    }

    #[test]
    fn an_unknown_field_is_found_at_any_depth() {
        for (json, path) in [
            (r#"{"list": [{"id": 1}, {"id": 2, "new": 0}]}"#, "list.new"),
            (r#"{"map": {"7": {"id": 1, "new": {}}}}"#, "map.7.new"),
            (r#"{"option": {"id": 1, "new": null}, "outer": 1}"#, "option.new"),
            (r#"{"tagged": [{"type": "Marked", "mark": 1}, {"type": "Bare", "mark": 1}]}"#, "tagged.mark"),
            (r#"{"set": [{"Belt": {"item": {"id": 1, "new": 2}}}]}"#, "set.Belt.item.new"),
        ] {
            assert!(matches!(find(json), Unknown::Inner(found) if found == path), "{json}");
        }
    }

    #[test]
    fn another_order_or_a_missing_field_is_nothing_unknown() {
        let json = r#"{"set": [{"Belt": {"item": {"id": 1}}}, {"Hand": {"id": 2}}], "list": []}"#;
        assert!(matches!(find(json), Unknown::Nothing));
    }

    #[test]
    fn outer_fields_go_back_exactly_as_they_were() {
        let Unknown::Outer(fields) = find(r#"{"huge": [340282366920938463463374607431768211455]}"#) else {
            panic!("it is an outer field")
        };
        let json = put_back(&fields, r#"{"list":[]}"#).unwrap();
        assert_eq!(json, r#"{"huge":[340282366920938463463374607431768211455],"list":[]}"#);
    }
}
