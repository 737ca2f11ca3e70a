//! How a backend is written down, and checked before it serves.

mod backend;
mod capability;
mod compile;
mod options;
mod schedule;
pub mod stage;
mod when;

pub use backend::Backend;
pub use capability::Capability;
pub(crate) use capability::cluster_kind;
pub(crate) use compile::Compiled;
pub use compile::InvalidBackend;
pub use schedule::Schedule;
pub use when::When;
