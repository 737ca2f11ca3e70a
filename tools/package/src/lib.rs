//! A module as a Helm chart.
//!
//! The chart in `charts/postern` is the only source of workloads. This crate adds what comes from a
//! module: its files, which components it needs, and the RBAC that follows from its bindings.

mod archive;
mod backends;
pub mod build;
mod chart;
mod contents;
mod definitions;
mod images;
mod metadata;
mod names;
mod output;
mod package;
pub mod prepare;
mod rbac;
mod text;
mod zarf;

pub use images::{DEFAULT_IMAGE, check_image};
pub use names::{check_name, fallback_name, namespace_of, release_of};
pub use output::{Files, RECORD, replace_output};
use package::Backend;
pub use package::{Options, Package};
pub use rbac::{Call, Rights};
