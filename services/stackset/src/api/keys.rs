//! Names that users' manifests and upstream's objects depend on.

pub const API_VERSION: &str = "zalando.org/v1";

/// The source of Events, and the field manager. Sharing upstream's makes its fields ours.
pub const CONTROLLER_NAME: &str = "stackset-controller";

pub const STACKSET_LABEL: &str = "stackset";
pub const VERSION_LABEL: &str = "stack-version";
pub const APPLICATION_LABEL: &str = "application";

pub const CONTROLLER_ID: &str = "stackset-controller.zalando.org/controller";
pub const STACK_GENERATION: &str = "stackset-controller.zalando.org/stack-generation";
pub const PRESCALE: &str = "alpha.stackset-controller.zalando.org/prescale-stacks";
pub const PRESCALE_RESET_DELAY: &str =
    "alpha.stackset-controller.zalando.org/reset-hpa-min-replicas-delay";
pub const FORWARD: &str = "zalando.org/forward-backend";
pub const FORWARD_BACKEND: &str = "fwd";
pub const SKIPPER_BACKEND: &str = "zalando.org/skipper-backend";
pub const SKIPPER_PREDICATE: &str = "zalando.org/skipper-predicate";

/// On an Ingress segment that is a write ahead of the Stack's RouteGroup segment: that one's range.
pub const ROUTEGROUP_RANGE: &str = "postern.dev/routegroup-range";
