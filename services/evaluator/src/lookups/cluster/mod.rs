//! The cluster as policies see it: objects from files, a live copy, and questions to the watcher.

mod objects;
mod questions;
#[cfg(test)]
mod tests;
mod view;
mod writes;

pub(crate) use objects::{NAME_LABEL, NAMESPACES, Objects, group_of, is_namespaced};
pub(crate) use postern_watcher_client::cluster::LiveCluster;
pub(crate) use view::{Change, Cluster, Mark};
pub(crate) use writes::{Identity, Writes};
