//! A backup, in parts that fit any gRPC client's limit on a message.

use std::sync::Arc;

use futures::{Stream, TryStreamExt, stream};
use leasehold_proto::v1::BackupPart;
use leasehold_store::{Store, StoreError, backup};

const PART_BYTES: usize = 1 << 20;

pub fn parts(store: Arc<dyn Store>) -> impl Stream<Item = Result<BackupPart, StoreError>> {
    let parts = backup::take(store).map_ok(|mut rest| {
        stream::iter(std::iter::from_fn(move || {
            (!rest.is_empty()).then(|| Ok(BackupPart { body: rest.split_to(rest.len().min(PART_BYTES)) }))
        }))
    });
    parts.try_flatten()
}
