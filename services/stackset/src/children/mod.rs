//! What each Stack should own, and the one rule that brings any child there.

mod autoscaler;
mod compare;
pub mod configuration;
mod converge;
mod quantity;
mod references;
mod routing;
pub mod segment;
mod service;
mod workload;

use std::hash::{DefaultHasher, Hash, Hasher};

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use serde_json::{Value, json};

pub use self::converge::Action;
use crate::{
    Settings,
    api::{Stack, StackSet, Strings, keys},
    lifecycle::Scale,
    object::{ANNOTATIONS, Kind, Object, Observed, owned_by},
};

/// One Stack, with everything else that its children depend on.
#[derive(Clone, Copy)]
pub struct Family<'a> {
    pub settings: &'a Settings,
    pub set: &'a StackSet,
    pub stack: &'a Stack,
    /// The names of all the StackSet's Stacks.
    pub siblings: &'a [String],
    pub observed: &'a Observed,
}

/// An object that a Stack has or lacks, and what should become of it.
#[derive(Debug, Clone)]
pub struct Child {
    pub kind: Kind,
    pub name: String,
    /// The reason of the Warning, should it fail.
    pub failure: &'static str,
    /// An error says why the Stack's spec gives no such object.
    pub want: Result<Want, String>,
}

#[derive(Debug, Clone)]
pub enum Want {
    Absent,
    Present(Wanted),
    /// It exists already, and should be deleted with the Stack.
    Adopted,
    /// It is an immutable copy of the ConfigMap of this name.
    CopyOf(String),
    /// It must stay as it is.
    Untouched,
}

/// A generated object, less the metadata that all children share.
#[derive(Debug, Clone, Default, Hash)]
pub struct Wanted {
    pub annotations: Strings,
    /// Annotations to remove, whoever set them.
    pub unwanted_annotations: Vec<String>,
    /// The spec, or a ConfigMap's data.
    pub content: Value,
}

impl<'a> Family<'a> {
    /// The objects that [`children`](Self::children) looks at.
    pub fn names(stack: &Stack) -> Vec<(Kind, String)> {
        let own =
            [Kind::Deployment, Kind::Autoscaler, Kind::Service, Kind::Ingress, Kind::RouteGroup];
        let mut names: Vec<_> = own.map(|kind| (kind, stack.name().to_owned())).into();
        names.extend(segment::KINDS.map(|kind| (kind, segment::name(stack))));
        names.extend(configuration::names(stack));
        names
    }

    /// Every child, in the order of writing.
    pub fn children(self, scale: Scale) -> Vec<Child> {
        let child =
            |kind, failure, want| Child { kind, name: self.stack.name().to_owned(), failure, want };
        let mut children = routing::children(self);
        children.extend(configuration::children(self));
        children.extend([
            child(Kind::Deployment, "FailedManageDeployment", workload::deployment(self, scale)),
            child(Kind::Autoscaler, "FailedManageHPA", autoscaler::generate(self.stack, scale)),
            child(Kind::Service, "FailedManageService", service::generate(self)),
        ]);
        children
    }

    /// The Stack's own backend port, else the StackSet's.
    pub fn backend_port(self) -> Option<IntOrString> {
        [&self.stack.spec.routing, &self.set.spec.routing]
            .iter()
            .find_map(|routing| routing.backend_port().ok()?)
    }

    pub fn deployment(self) -> Option<&'a Object> {
        self.owned(Kind::Deployment, self.stack.name())
    }

    /// The object of that name, if it is this Stack's.
    pub fn owned(self, kind: Kind, name: &str) -> Option<&'a Object> {
        self.observed.get(kind, name).filter(|object| {
            object.is_owned_by(self.stack.uid())
                || (kind.may_belong_to_deployment()
                    && self
                        .deployment()
                        .is_some_and(|deployment| object.is_owned_by(deployment.uid())))
        })
    }

    /// Whether an object was generated from the Stack's present spec.
    pub fn is_current(self, object: &Object) -> bool {
        object.entry(ANNOTATIONS, keys::STACK_GENERATION) == Some(&self.generation())
    }

    /// Tells one wish for an object from another.
    pub fn digest(self, child: &Child) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.stack.uid(), self.stack.metadata.generation, self.stack.labels()).hash(&mut hasher);
        if let Ok(Want::Present(wanted)) = &child.want {
            wanted.hash(&mut hasher);
        }
        hasher.finish()
    }

    fn generation(self) -> String {
        self.stack.metadata.generation.unwrap_or_default().to_string()
    }

    fn stamped(self, mut annotations: Strings) -> Strings {
        annotations.insert(keys::STACK_GENERATION.to_owned(), self.generation());
        annotations
    }

    fn owner_references(self) -> Value {
        owned_by(Kind::Stack, self.stack.name(), self.stack.uid())
    }

    /// A new child without content.
    fn blank(self, kind: Kind, name: &str, annotations: Strings) -> Value {
        json!({
            "apiVersion": kind.resource().api_version,
            "kind": kind.name(),
            "metadata": {
                "name": name,
                "namespace": self.stack.metadata.namespace,
                "labels": self.stack.labels(),
                "annotations": self.stamped(annotations),
                "ownerReferences": self.owner_references(),
            },
        })
    }
}
