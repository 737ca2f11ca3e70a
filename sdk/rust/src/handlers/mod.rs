//! What callbacks receive, and what they answer.

mod context;
mod deserializer;
mod event;
mod mutation;
mod object;
mod request;
mod verdict;
mod version;
mod writes;

pub use context::Context;
pub(crate) use context::Environment;
pub(crate) use event::Delivered;
pub use event::{Event, Next, ObjectKey, PermanentError, Run};
pub use mutation::Mutation;
pub use object::Object;
pub(crate) use object::{Decoded, decode, decode_node};
pub(crate) use request::Admission;
pub use request::Request;
pub use verdict::{Finding, Verdict};
pub(crate) use version::Version;
