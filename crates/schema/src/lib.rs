//! What Kubernetes knows of each kind: its names and scope, its fields, and how they merge.
//!
//! Built-in kinds come from a generated table, custom ones from their definitions. There is no I/O.

mod apply;
mod conventions;
mod crd;
mod error;
mod immutable;
mod kind;
mod kinds;
mod merge;
mod names;
mod pairing;
pub mod quantity;
mod shape;
mod table;
mod unions;
mod workloads;

pub use apply::{ApplyError, Empties, apply, check_fields};
pub use error::Error;
pub use immutable::{Update, has_immutable_fields};
pub use kind::{Kind, Operation, Subresource, guess_plural};
pub use kinds::Kinds;
pub use merge::{check_patch, defaults, merge};
pub use names::{
    LONGEST_LABEL, is_dns_label, is_dns_subdomain, is_label_value, is_namespace_glob,
    is_qualified_name,
};
pub use pairing::{ItemKey, MergeKey};
pub use shape::{JsonType, ListMerge, Shape};
pub use unions::may_exclude_others;
pub use workloads::{CustomWorkload, WORKLOADS, Workload, has_fixed_pod, pod_template_path};
