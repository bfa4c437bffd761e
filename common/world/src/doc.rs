use std::{
    any::Any,
    fmt,
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Build, Hand};

struct Shared {
    json: String,
    writer: Build,
    hand: Hand,
    decoded: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// A value of the game's, as JSON text. It is immutable, cheap to clone, and decoded at most once.
#[derive(Clone)]
pub struct Doc(Arc<Shared>);

impl Doc {
    pub fn new(json: String) -> Self {
        Self::written_by(Build::default(), Hand::Unknown, json)
    }

    pub fn written_by(writer: Build, hand: Hand, json: String) -> Self {
        Self(Arc::new(Shared { json, writer, hand, decoded: OnceLock::new() }))
    }

    /// Only a build that is newer than this may drop a field that it does not know.
    pub fn writer(&self) -> Build {
        self.0.writer
    }

    pub fn hand(&self) -> Hand {
        self.0.hand
    }

    pub fn null() -> Self {
        Self::new("null".into())
    }

    pub fn json(&self) -> &str {
        &self.0.json
    }

    /// Every call on one `Doc` must ask for the same type.
    pub fn decoded<T: Any + Send + Sync>(&self, decode: impl FnOnce(&str) -> T) -> &T {
        let decoded = self.0.decoded.get_or_init(|| Box::new(decode(self.json())));
        decoded.downcast_ref().expect("a value has one type")
    }
}

impl PartialEq for Doc {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.json() == other.json()
    }
}

impl fmt::Debug for Doc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.json())
    }
}

impl Serialize for Doc {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.writer(), self.hand(), self.json()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Doc {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(deserializer)
            .map(|(writer, hand, json)| Self::written_by(writer, hand, json))
    }
}
