//! The watcher: the service that owns all of Postern's state.
//!
//! Every replica serves gRPC. One of them leads, and does the work that must be done once.
//! `service.rs` assembles the parts, which share a [`Context`].

mod backends;
mod caller;
pub mod certificates;
pub mod cluster;
mod context;
mod decisions;
pub mod effect;
mod freshness;
mod handlers;
mod imports;
mod install;
mod leadership;
pub mod operator;
mod pacer;
pub mod scan;
mod schedules;
mod service;
mod store;
pub mod watches;
pub mod webhooks;

pub use backends::{BackendNames, Backends, Described, InvalidBackends};
pub use caller::Caller;
pub use context::{Config, Context, module_name};
pub use decisions::{Admissions, Decisions, ObjectVersion, Peers};
pub use handlers::{HandlerLimits, Released, RemovedModule, release_finalizers};
pub use install::install_definition;
pub use leadership::LeaderTasks;
pub use schedules::{Scheduler, check_schedule};
pub use service::{definitions, start};
pub use store::{Store, StoreFile, StoreLimits, backup};
