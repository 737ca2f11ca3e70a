//! What the long-running commands share.

mod admission;
mod limits;
mod live_module;

pub use admission::{AdmissionFlags, DEFAULT_LISTEN, connect, policy_of};
pub use limits::ReviewFlags;
pub use live_module::{LiveModule, announce};
