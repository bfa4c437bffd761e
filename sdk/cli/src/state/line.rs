//! One line of `state apply`.

use std::{collections::BTreeMap, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use leasehold_client::{Content, Expect, ObjectId, Op, UtcMillis, Version};
use serde::Deserialize;
use serde_json::Value;

use super::{Order, ValueOrNone};

pub const EXAMPLES: &str = r#"Lines for one chunk apply in the order given:
  {"op": "set", "chunk": "0,0", "object": 3, "value": 5, "payload_text": "hi", "ttl": "10m"}
  {"op": "cas", "chunk": "0,0", "object": 3, "expect": 5, "to": 4}
  {"op": "cas", "chunk": "-1,7", "object": 9, "expect": null, "to": 1}
  {"op": "get", "chunk": "0,0", "object": 3}
  {"op": "clear", "chunk": "0,0", "object": 3}"#;

/// Above this, a number written with a point may have been rounded.
const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;

const KEYS: [&str; 11] = [
    "op",
    "chunk",
    "object",
    "value",
    "expect",
    "expect_version",
    "to",
    "payload",
    "payload_text",
    "ttl",
    "expires_at_ms",
];

/// So that an error stays short, whatever it quotes.
fn excerpt(text: impl ToString) -> String {
    text.to_string().chars().take(200).collect()
}

/// The fields that have not been used yet.
#[derive(Deserialize)]
struct Fields(#[serde(with = "serde_with::rust::maps_duplicate_key_is_error")] BTreeMap<String, Value>);

impl Fields {
    fn take<T: FromStr<Err: std::fmt::Display>>(&mut self, key: &str) -> Result<Option<T>, String> {
        let Some(value) = self.0.remove(key) else { return Ok(None) };
        let text = match &value {
            Value::Null => "none".to_owned(),
            Value::String(text) => text.trim().to_owned(),
            _ => match value.as_f64() {
                Some(number) if value.is_f64() && number.abs() < EXACT_FLOATS => number.to_string(),
                _ => value.to_string(),
            },
        };
        text.parse()
            .map(Some)
            .map_err(|error| format!("\"{key}\" is {}: {}", excerpt(&value), excerpt(error)))
    }

    fn require<T: FromStr<Err: std::fmt::Display>>(&mut self, key: &str) -> Result<T, String> {
        self.take(key)?.ok_or_else(|| format!("\"{key}\" is missing"))
    }

    /// `null` counts as left out, as in the entries that are printed.
    fn optional<T: FromStr<Err: std::fmt::Display>>(&mut self, key: &str) -> Result<Option<T>, String> {
        if self.0.get(key).is_some_and(Value::is_null) {
            self.0.remove(key);
        }
        self.take(key)
    }

    fn content(&mut self, value: u32) -> Result<(Content, Option<humantime::Duration>), String> {
        let payload = match (self.0.remove("payload_text"), self.optional::<String>("payload")?) {
            (None | Some(Value::Null), None) => Vec::new(),
            (Some(Value::String(text)), None) => text.into_bytes(),
            (None, Some(coded)) => BASE64_STANDARD.decode(coded).map_err(|error| {
                format!("\"payload\" is not base64 ({error}); give text as \"payload_text\"")
            })?,
            _ => return Err("give either \"payload\" or \"payload_text\", as a string".into()),
        };
        let (expires_at, ttl) = (self.optional("expires_at_ms")?.map(UtcMillis), self.optional("ttl")?);
        if expires_at.is_some() && ttl.is_some() {
            return Err("give either \"ttl\" or \"expires_at_ms\"".into());
        }
        Ok((Content { value, payload: payload[..].into(), expires_at }, ttl))
    }

    fn expectation(&mut self) -> Result<Expect, String> {
        match (self.take::<ValueOrNone>("expect")?, self.optional("expect_version")?) {
            (Some(value), None) => Ok(value.into()),
            (None, Some(version)) => Ok(Expect::Version(Version(version))),
            _ => Err("give either \"expect\" (null for untouched) or \"expect_version\"".into()),
        }
    }
}

pub(super) fn parse(line: &[u8]) -> Result<Order, String> {
    // UTF-16 that has no byte order mark is mostly valid UTF-8, with a zero in every other byte.
    if line.contains(&0) || str::from_utf8(line).is_err() {
        return Err("it is not UTF-8 text; save the file as UTF-8".into());
    }
    let mut fields: Fields = serde_json::from_slice(line).map_err(|error| {
        format!(
            "it is not one JSON object: {}",
            error.to_string().replace(" at line 1 column ", " at column ")
        )
    })?;
    if let Some(key) = fields.0.keys().find(|key| !KEYS.contains(&key.as_str())) {
        return Err(format!("{:?} is not a key; the keys are {}", excerpt(key), KEYS.join(", ")));
    }
    let name = fields.require::<String>("op")?.to_ascii_lowercase();
    let (chunk, object) = (fields.require("chunk")?, ObjectId(fields.require("object")?));
    let change = match name.as_str() {
        "get" => None,
        "clear" => Some((Expect::Anything, None)),
        "set" => Some((Expect::Anything, Some(fields.require("value")?))),
        "cas" => Some((fields.expectation()?, fields.require::<ValueOrNone>("to")?.0)),
        _ => return Err(format!("\"op\" is {:?}, and must be get, set, clear or cas", excerpt(&name))),
    };
    let (op, ttl) = match change {
        None => (Op::Get(object), None),
        Some((expect, value)) => {
            let (to, ttl) = value.map(|value| fields.content(value)).transpose()?.unzip();
            (Op::cas(object, expect, to), ttl.flatten().map(Into::into))
        }
    };
    match fields.0.keys().next() {
        Some(key) => Err(format!("{key:?} does not belong in this \"{name}\"")),
        None => Ok(Order { chunk, op, ttl }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_may_be_written_in_any_exact_way() {
        let clean =
            parse(br#"{"op": "cas", "chunk": "-1,7", "object": 9, "expect": null, "to": 1}"#).unwrap();
        assert_eq!(clean.op, Op::cas(ObjectId(9), Expect::Untouched, Some(1.into())));
        assert_eq!(
            parse(br#"{"op":"CAS","chunk":"-1, 7","object":"9","expect":"none","to":1.0}"#).unwrap(),
            clean
        );
        let widest = parse(br#"{"op": "get", "chunk": "0,0", "object": 18446744073709551615}"#).unwrap();
        assert_eq!(widest.op, Op::Get(ObjectId(u64::MAX)));
        assert!(EXAMPLES.lines().skip(1).all(|line| parse(line.as_bytes()).is_ok()));
    }

    #[test]
    fn a_doubtful_line_is_refused_with_its_cause() {
        for (fields, cause) in [
            (r#""op": "cas", "object": 1, "to": 1"#, "give either \"expect\""),
            (r#""op": "cas", "object": 1, "expect": 1"#, "\"to\" is missing"),
            (r#""op": "set", "object": 1, "value": 1, "expect": 0"#, "\"expect\" does not belong"),
            (r#""op": "set", "object": 1, "value": 1, "expect": null"#, "\"expect\" does not belong"),
            (r#""op": "set", "object": 1, "value": 1, "tll": "1s""#, "\"tll\" is not a key"),
            (
                r#""op": "set", "object": 1, "value": 1, "value": 2"#,
                "it is not one JSON object: invalid entry: found duplicate key",
            ),
            (r#""op": "set", "object": 1, "value": 1, "payload": "hi!""#, "\"payload\" is not base64"),
            (r#""op": "set", "object": 1, "value": 1.5"#, "\"value\" is 1.5"),
            (r#""op": "set", "object": 1, "value": 4294967296"#, "\"value\" is 4294967296"),
            (r#""op": "get", "object": 9007199254740993.0"#, "\"object\" is 9"),
        ] {
            let error = parse(format!(r#"{{"chunk": "0,0", {fields}}}"#).as_bytes()).unwrap_err();
            assert!(error.starts_with(cause), "{error}");
        }
    }
}
