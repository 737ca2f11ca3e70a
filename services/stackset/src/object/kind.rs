//! The kinds that the controller reads and writes.

use kube::api::{ApiResource, GroupVersionKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    StackSet,
    Stack,
    Deployment,
    Service,
    Autoscaler,
    Ingress,
    RouteGroup,
    ConfigMap,
    Secret,
    CredentialsSet,
}

impl Kind {
    pub const ALL: [Self; 10] = [
        Self::StackSet,
        Self::Stack,
        Self::Deployment,
        Self::Service,
        Self::Autoscaler,
        Self::Ingress,
        Self::RouteGroup,
        Self::ConfigMap,
        Self::Secret,
        Self::CredentialsSet,
    ];

    pub fn resource(self) -> ApiResource {
        let (group, version, kind, plural) = self.names();
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural)
    }

    pub fn name(self) -> &'static str {
        self.names().2
    }

    /// What Events call it.
    pub fn noun(self) -> &'static str {
        if self == Self::Autoscaler { "HPA" } else { self.name() }
    }

    /// Whether only its metadata is watched, because its content is large or secret.
    pub fn is_opaque(self) -> bool {
        matches!(self, Self::ConfigMap | Self::Secret)
    }

    /// Old versions of upstream made a Stack's Deployment the owner of these.
    pub fn may_belong_to_deployment(self) -> bool {
        matches!(self, Self::Service | Self::Autoscaler)
    }

    fn names(self) -> (&'static str, &'static str, &'static str, &'static str) {
        match self {
            Self::StackSet => ("zalando.org", "v1", "StackSet", "stacksets"),
            Self::Stack => ("zalando.org", "v1", "Stack", "stacks"),
            Self::Deployment => ("apps", "v1", "Deployment", "deployments"),
            Self::Service => ("", "v1", "Service", "services"),
            Self::Autoscaler => {
                ("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
            }
            Self::Ingress => ("networking.k8s.io", "v1", "Ingress", "ingresses"),
            Self::RouteGroup => ("zalando.org", "v1", "RouteGroup", "routegroups"),
            Self::ConfigMap => ("", "v1", "ConfigMap", "configmaps"),
            Self::Secret => ("", "v1", "Secret", "secrets"),
            Self::CredentialsSet => {
                ("zalando.org", "v1", "PlatformCredentialsSet", "platformcredentialssets")
            }
        }
    }
}
