//! Why a request could not be compared.

use serde::Serialize;

/// A reason for leaving out a request, or a line of an audit log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "`explanation` says it")]
pub enum Gap {
    NoBody,
    NoOldObject,
    UnclearPatch,
    NoContext,
    NoAnswer,
    BadRequest,
    Unfinished,
    FailedEarly,
    BrokenLine,
    LongLine,
    NoEvent,
    DamagedFile,
}

impl Gap {
    /// What is wrong, and what to do about it.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::NoBody => {
                "the log lacks the request's body; log writes at the level RequestResponse"
            }
            Self::NoOldObject => {
                "the answer depends on the old object, which the log lacks; give it with --context"
            }
            Self::UnclearPatch => {
                "the patch's result is not known; log writes at the level RequestResponse"
            }
            Self::NoContext => {
                "a policy reads an object that is not known; use --context or --context-from-cluster"
            }
            Self::NoAnswer => "a backend gave no answer",
            Self::BadRequest => "no admission request can be made of it",
            Self::Unfinished => "the log has only the start of the request",
            Self::FailedEarly => "the request failed before admission, so no policy had a say",
            Self::BrokenLine => "the line is cut off, or is not JSON",
            Self::LongLine => "the line is longer than the limit of 32 MiB",
            Self::NoEvent => "the line is JSON, but not an audit event",
            Self::DamagedFile => "the file is cut off or damaged, and was read up to here",
        }
    }

    /// Whether it is a request that some rule is for.
    pub(super) fn hides_an_answer(self) -> bool {
        self <= Self::Unfinished
    }
}
