//! Why a call to the store failed.

use tonic::Status;
use tonic::metadata::MetadataValue;

/// Why a call failed. No text holds a key or a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("the store is full: {0}")]
    Full(String),
    /// What the key holds does not allow the call.
    #[error("{0}")]
    Unfit(String),
    /// Nothing was changed.
    #[error("{0}")]
    Unavailable(String),
    /// The write may or may not have been made.
    #[error("the write's outcome is unknown: {0}")]
    Ambiguous(String),
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Invalid(_) => Self::invalid_argument(message),
            Error::Full(_) => Self::resource_exhausted(message),
            Error::Unfit(_) => Self::failed_precondition(message),
            Error::Ambiguous(_) => Self::unknown(message),
            Error::Unavailable(_) => {
                let mut status = Self::unavailable(message);
                status
                    .metadata_mut()
                    .insert("postern-not-made", MetadataValue::from_static("true"));
                status
            }
        }
    }
}
