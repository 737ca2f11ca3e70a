//! The reasons for not deciding a request.

use http::StatusCode;
use postern_core::MalformedReview;

/// The text goes to the client and the log, so it never quotes the request.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error(transparent)]
    Malformed(MalformedReview),
    #[error("the request's body broke off")]
    Broken,
    #[error("the review is larger than the limit of {0} bytes; see --max-review-size")]
    TooLarge(usize),
    #[error("the gateway is overloaded, at its limit of {0} requests at once; try again")]
    TooManyRequests(usize),
    #[error("the gateway is overloaded, at its limit of {0} bytes of reviews at once; try again")]
    TooManyBytes(usize),
    #[error("timed out before the review had been read")]
    Late,
    #[error("the gateway failed while reading the review")]
    Internal,
}

impl Refusal {
    /// Whether the request may well be sound, and so is owed the failure policy's answer.
    pub(crate) fn follows_failure_policy(&self) -> bool {
        !matches!(self, Self::Malformed(_) | Self::Broken | Self::TooLarge(_))
    }

    /// The status for when no AdmissionReview can be sent back.
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::Malformed(_) | Self::Broken => StatusCode::BAD_REQUEST,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooManyRequests(_) | Self::TooManyBytes(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Late => StatusCode::REQUEST_TIMEOUT,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// The `cause` label of the error counter.
    pub(crate) fn cause(&self) -> &'static str {
        match self {
            Self::Malformed(_) | Self::Broken => "malformed",
            Self::TooLarge(_) => "too_large",
            Self::TooManyRequests(_) | Self::TooManyBytes(_) => "overload",
            Self::Late => "deadline",
            Self::Internal => "internal",
        }
    }
}
