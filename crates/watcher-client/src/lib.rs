//! A client of the watcher's `postern.v1.Store` and, in [`cluster`] and [`operator`], its
//! `postern.v1.Cluster` and `postern.v1.Operator`.
//!
//! A [`StoreClient`] reaches any replica of the watcher. Its [`Store`]s read and write one
//! capability's keys, and a [`LocalCopy`] follows them, so that reading needs no call.

mod client;
pub mod cluster;
mod copy;
mod error;
mod freshness;
pub mod operator;
mod replicas;
mod store;

pub use client::StoreClient;
pub use copy::{LocalCopy, View};
pub use error::Error;
pub use freshness::Freshness;
pub use postern_proto::v1::{Entry, UsageResponse};
pub use store::{Store, Swap};
