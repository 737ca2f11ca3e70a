//! What `deploy`, `list` and `destroy` share.

mod cluster;
mod consent;
mod helm;
mod installed;

pub use cluster::{Cluster, WebhookApi, text};
pub use consent::{ConsentFlags, say};
pub use helm::Helm;
pub use installed::{Installed, MODULE_LABEL, Release};
