//! Write Postern's admission policies and operators in Rust.
//!
//! A [`Capability`] holds bindings, each of which reads as its policy. A [`Backend`] serves
//! capabilities to the gateway and the watcher, and [`testing::Harness`] runs them in unit tests.

#[cfg(test)]
extern crate self as postern_sdk;

mod authoring;
mod engine;
mod handlers;
mod patch;
mod process;
mod reads;
mod stale_reads;
mod store;
pub mod testing;
#[cfg(test)]
mod tests;

pub use authoring::{Backend, Capability, InvalidBackend, Schedule, When, stage};
pub use handlers::{
    Context, Event, Finding, Mutation, Next, Object, ObjectKey, PermanentError, Request, Run,
    Verdict,
};
pub use kube::core::DynamicObject;
pub use kube::runtime::events::EventType;
pub use postern_core::{
    AccessRule, Enqueue, Handled, Mode, OnError, Operation, Phase, Queue, Severity, Updates,
};
pub use postern_runtime::Lifecycle;
pub use postern_runtime::trace::TraceContext;
pub use process::Options;
pub use store::{Change, Store, StoreError, Subscription};

/// Any error. `?` converts to it, and so does `"text".into()`.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// What a callback returns. An error fails its binding alone, with the error's text and causes.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;
