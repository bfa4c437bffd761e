use std::sync::Arc;

use futures::{Stream, stream};
use leasehold_proto::v1::BackupPart;
use leasehold_store::{Store, StoreError};

pub fn parts(_: Arc<dyn Store>) -> impl Stream<Item = Result<BackupPart, StoreError>> {
    stream::iter([Err(StoreError::Unavailable("this version makes no backups".into()))])
}
