//! Admission without a cluster, for `eval`, `test` and `diff`: this plays the API server's part.
//!
//! A [`Loader`] makes an [`Engine`] of a module's files, and the engine admits each [`Request`].

mod admission;
mod audit;
mod backends;
mod client;
pub mod comparison;
mod diff;
mod engine;
mod envelope;
pub mod eval;
mod fake_watcher;
mod phases;
mod preparation;
mod request;
pub mod scan;
mod stored;
pub mod testing;
mod webhooks;

pub use admission::{Admission, denials};
pub use backends::{Launcher, WatcherKind};
pub use client::Client;
pub use diff::{Change, DiffLine, diff, is_secret};
pub use engine::{Engine, Loader};
pub use postern_apiserver::READS as SERVER_READS;
pub use request::Request;
