//! Where records are kept.

use std::sync::Arc;

use async_trait::async_trait;

use super::Error;
use super::model::{Id, Record, Stored};

/// Why one request to a storage failed.
#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// The key is not as the write expected.
    Conflict,
    /// Nothing was done, and it is worth asking again soon.
    Busy(String),
    /// No answer came. A write may have been made, or may yet be.
    Lost(String),
    /// Asking again would not help.
    Failed(Error),
}

impl Fault {
    /// The error for a caller, where no write is in doubt.
    pub fn into_error(self) -> Error {
        match self {
            Self::Conflict => Error::Unavailable("other writers kept changing the key".into()),
            Self::Busy(cause) | Self::Lost(cause) => Error::Unavailable(cause),
            Self::Failed(error) => error,
        }
    }
}

/// A conditional write of one key.
#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub id: Id,
    /// The version that the key must have. `None` means that it must be absent.
    pub expected: Option<u64>,
    /// `None` removes the key.
    pub record: Option<Record>,
    pub stamps: Arc<[u64]>,
}

/// Durable records under versions that only grow. It also feeds the store's mirror.
#[async_trait]
pub(crate) trait Storage: Send + Sync {
    /// Makes sure that the mirror has been filled once.
    async fn open(&self) -> Result<(), Fault>;

    /// The key after every write that has been made.
    async fn read(&self, id: &Id) -> Result<Option<Stored>, Fault>;

    /// Gives the new version. For a removal, any above `expected` will do.
    async fn write(&self, write: &Write) -> Result<u64, Fault>;

    /// For a key that was just absent: a version from then on at which it was still absent.
    async fn absent_at(&self, id: &Id) -> Result<u64, Fault>;

    /// Waits until the mirror has every write that was made so far to one capability, or to all,
    /// and gives the store's version as of the call.
    async fn catch_up(&self, capability: Option<&str>) -> Result<u64, Fault>;
}
