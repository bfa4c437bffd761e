//! Runs of postcard values in one buffer: the form of batches, journal records and checkpoints.

use std::convert::Infallible;

use bytes::Bytes;
use postcard::{DecodeError, DeserializerError, UnexpectedEnd, ser_flavors::Flavor};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("malformed bytes: they end too early")]
    Short,
    #[error("malformed bytes: they hold a value that is not valid")]
    Invalid,
}

impl From<DeserializerError<UnexpectedEnd, Infallible>> for Malformed {
    fn from(error: DeserializerError<UnexpectedEnd, Infallible>) -> Self {
        match error {
            DeserializerError::Decode(DecodeError::Pop(_)) => Self::Short,
            _ => Self::Invalid,
        }
    }
}

pub fn pack(value: &impl Serialize) -> Bytes {
    let mut packer = Packer::default();
    packer.value(value);
    packer.into_bytes()
}

pub fn unpack<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Malformed> {
    Unpacker::new(bytes).value()
}

#[derive(Debug, Default)]
pub struct Packer(Vec<u8>);

impl Flavor for &mut Packer {
    type Output = ();
    type PushError = Infallible;
    type FinalizeError = Infallible;

    #[inline]
    fn try_push(&mut self, byte: u8) -> Result<(), Infallible> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> Result<(), Infallible> {
        // Most runs are one-byte numbers, for which a call to memcpy is the larger cost.
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> Result<(), Infallible> {
        Ok(())
    }
}

impl Packer {
    #[inline]
    pub fn value(&mut self, value: &impl Serialize) {
        postcard::serialize_with_flavor(value, self).expect("our own types always serialize");
    }

    /// Appends a length, then the bytes.
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.value(&bytes.len());
        self.0.extend_from_slice(bytes);
    }

    /// Appends a value so that it can be read as bytes, by someone who does not know its type.
    #[inline]
    pub fn nested(&mut self, value: &impl Serialize) {
        let start = self.0.len();
        self.0.push(0);
        self.value(value);
        let length = self.0.len() - start - 1;
        if length < 0x80 {
            self.0[start] = length as u8;
        } else {
            self.0.splice(start..=start, pack(&length));
        }
    }

    pub fn as_slice(&self) -> &[u8] {
        &self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn into_vec(self) -> Vec<u8> {
        self.0
    }

    pub fn into_bytes(self) -> Bytes {
        self.0.into()
    }
}

#[derive(Clone, Debug)]
pub struct Unpacker<'a>(&'a [u8]);

impl<'a> Unpacker<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    #[inline]
    pub fn value<T: Deserialize<'a>>(&mut self) -> Result<T, Malformed> {
        let (value, rest) = postcard::take_from_bytes(std::mem::take(&mut self.0))?;
        self.0 = rest;
        Ok(value)
    }

    /// Reads values until the bytes end. An error is the last item.
    pub fn values<T: Deserialize<'a>>(mut self) -> impl Iterator<Item = Result<T, Malformed>> {
        std::iter::from_fn(move || (!self.0.is_empty()).then(|| self.value()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_values_of_any_length_read_back_as_bytes() {
        let texts = [0, 126, 127, 128, 20_000].map(|length| "x".repeat(length));
        let mut packer = Packer::default();
        texts.iter().for_each(|text| packer.nested(text));
        let read: Vec<String> =
            Unpacker::new(packer.as_slice()).values().map(|bytes| unpack(bytes.unwrap()).unwrap()).collect();
        assert_eq!(read, texts);
    }
}
