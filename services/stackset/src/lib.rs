//! The StackSet controller: versioned Stacks, and traffic switching among them.
//!
//! `traffic`, `lifecycle` and `children` are pure: objects and a time go in, wishes come out.
//! `pass` puts their writes in order, and `controller` alone talks to the cluster.

mod api;
mod children;
mod controller;
mod lifecycle;
mod object;
mod pass;
mod rbac;
mod settings;
mod split;
mod traffic;

pub use api::crds;
pub use controller::{Controller, Leadership, Options};
pub use rbac::{Account, rbac};
pub use settings::{Settings, Support};
pub use split::{Share, SplitError, set_traffic, show_traffic};
