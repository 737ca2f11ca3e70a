//! The `zalando.org/v1` resources. Doc comments here become the CRDs' descriptions.

mod autoscaler;
mod configuration;
mod crds;
pub mod keys;
mod routing;
mod stack;
mod stackset;

pub use autoscaler::{Autoscaler, Metric};
pub use configuration::{ConfigurationResource, CredentialsSet, InlineConfigMap};
pub use crds::crds;
pub use routing::{Annotated, RouteGroupRouting, Routing};
pub use stack::{PrescalingStatus, Stack, StackStatus};
pub use stackset::{ActualTraffic, StackSet, StackSetStatus};

/// Labels or annotations.
pub type Strings = std::collections::BTreeMap<String, String>;
