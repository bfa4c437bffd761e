//! The one message of `world.proto` that is not generated. Two bytes of it make nearly a hundred in memory, so
//! it stops keeping items once it has too many to pass the limit.

use bytes::{Buf, BufMut};
use leasehold_world::limits::TRANSACTION_ITEMS;
use prost::{
    DecodeError, Message,
    encoding::{DecodeContext, WireType, message, skip_field, string},
};

use crate::v1::{Change, Condition};

const CHUNK: u32 = 1;
const CONDITIONS: u32 = 2;
const CHANGES: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TransactRequest {
    pub chunk: String,
    pub conditions: Vec<Condition>,
    pub changes: Vec<Change>,
}

impl Message for TransactRequest {
    fn merge_field(
        &mut self,
        field: u32,
        wire: WireType,
        from: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        let has_room = self.conditions.len() + self.changes.len() <= TRANSACTION_ITEMS;
        match field {
            CHUNK => string::merge(wire, &mut self.chunk, from, context),
            CONDITIONS if has_room => message::merge_repeated(wire, &mut self.conditions, from, context),
            CHANGES if has_room => message::merge_repeated(wire, &mut self.changes, from, context),
            _ => skip_field(wire, field, from, context),
        }
    }

    fn encode_raw(&self, to: &mut impl BufMut) {
        string::encode(CHUNK, &self.chunk, to);
        message::encode_repeated(CONDITIONS, &self.conditions, to);
        message::encode_repeated(CHANGES, &self.changes, to);
    }

    fn encoded_len(&self) -> usize {
        string::encoded_len(CHUNK, &self.chunk)
            + message::encoded_len_repeated(CONDITIONS, &self.conditions)
            + message::encoded_len_repeated(CHANGES, &self.changes)
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}
