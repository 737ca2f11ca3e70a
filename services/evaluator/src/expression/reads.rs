//! What the expressions of a rule or an exception may read of a request.

use postern_cel::{Footprint, Footprints};
use postern_json::Node;

use super::scope::Input;
use super::{CONTAINER_LISTS, pod_path};
use crate::check::Request;

/// The fields of `request` that do not tell who makes it, or what it changes. A rule that turns on
/// `operation` shows when it is asked about the old object's creation.
const NEUTRAL: [&[&str]; 8] = [
    &["kind"],
    &["name"],
    &["namespace"],
    &["object"],
    &["operation"],
    &["requestKind"],
    &["requestResource"],
    &["resource"],
];

pub(crate) struct Reads {
    /// As `object`, and as `request.object`.
    new: [Footprint; 2],
    old: [Footprint; 2],
    pod: Footprint,
    containers: Footprint,
    /// The user, the old object or the request's options.
    pub(crate) request: bool,
    pub(crate) namespace: bool,
    pub(crate) store: bool,
}

impl Reads {
    pub(crate) fn new(footprints: &Footprints) -> Self {
        let of = |input: Input| footprints.of(input as usize);
        let any = |inputs: &[Input]| inputs.iter().any(|input| !of(*input).is_empty());
        let request = of(Input::Request);
        Self {
            new: [of(Input::Object), request.member("object")],
            old: [of(Input::OldObject), request.member("oldObject")],
            pod: of(Input::Pod),
            containers: of(Input::Containers),
            request: !request.is_within(&NEUTRAL)
                || any(&[Input::OldObject, Input::Authorizer, Input::RequestResource]),
            namespace: any(&[Input::NamespaceObject]),
            store: any(&[Input::Store]),
        }
    }

    /// Whether an update changes any part of the object that is read.
    pub(crate) fn are_changed(&self, request: &Request<'_>, old: Node<'_>, new: Node<'_>) -> bool {
        let (kinds, kind) = (request.kinds, request.subject.kind);
        let [old_pod, new_pod] = [old, new].map(|it| it.at(&pod_path(kinds, kind, it)?));
        let containers = |list: &&str| {
            let [old, new] = [old_pod, new_pod].map(|pod| pod?.at(&["spec", list]));
            self.containers.differs(old, new)
        };
        self.new.iter().any(|read| read.differs(Some(old), Some(new)))
            || self.pod.differs(old_pod, new_pod)
            || CONTAINER_LISTS.iter().any(containers)
    }

    /// Whether the new object's field at `path` may be read.
    pub(crate) fn include(&self, path: &[&str]) -> bool {
        self.new.iter().any(|read| read.includes(path))
    }

    /// Whether nothing of either object is read but the fields at `paths`.
    pub(crate) fn are_within(&self, paths: &[&[&str]]) -> bool {
        self.new.iter().chain(&self.old).all(|read| read.is_within(paths))
            && self.pod.is_empty()
            && self.containers.is_empty()
    }
}
