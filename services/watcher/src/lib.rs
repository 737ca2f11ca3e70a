//! The watcher: the service that owns all of Postern's state.
//!
//! Every replica serves gRPC. One of them leads, and does the work that must be done once.
//! `service.rs` assembles the parts, which share a [`Context`].

mod backends;
mod caller;
pub mod cluster;
mod context;
mod damper;
mod decisions;
mod generate;
mod handlers;
mod imports;
mod leadership;
pub mod scan;
mod schedules;
mod service;
mod store;
pub mod watches;

pub use backends::{BackendNames, Backends, Described, InvalidBackends};
pub use caller::Caller;
pub use context::{Config, Context};
pub use decisions::{Admissions, Decisions, ObjectVersion, Peers};
pub use handlers::HandlerLimits;
pub use leadership::Reign;
pub use schedules::{Scheduler, check_schedule};
pub use service::{definitions, start};
pub use store::{Store, StoreLimits};
