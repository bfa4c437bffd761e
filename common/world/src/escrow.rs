//! An exchange's record, and the parcels between it and the two sides.

use serde::{Deserialize, Serialize};

use crate::{Doc, EntityId, Sender, UtcMillis};

/// What one side gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Half {
    pub owner: EntityId,
    pub goods: Doc,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Escrow {
    pub halves: [Half; 2],
    pub by: Sender,
    pub deadline: UtcMillis,
    /// Whoever has given already, with their goods.
    pub held: Option<(Sender, Doc)>,
}

/// Why goods have come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Settlement {
    /// They are the partner's, who gets this side's.
    Delivered { from: EntityId },
    /// They are this side's own, and the partner has or gets its own back.
    Refunded,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ExchangeMail {
    /// To the record.
    Open(Escrow),
    /// To a side. If it comes back, that is gone.
    Take {
        gives: Half,
        gets: Half,
        deadline: UtcMillis,
    },
    /// To the record. It has all that a refund needs, since the record may have ended.
    Taken(Sender, Doc),
    Refused(String),
    /// To a side.
    Goods(Doc, Settlement),
    /// To whoever started it.
    Ended(Result<(), String>),
}

impl ExchangeMail {
    pub fn holds_goods(&self) -> bool {
        matches!(self, Self::Taken(..) | Self::Goods(..))
    }
}
