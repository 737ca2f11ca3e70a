//! Who controls whom among a cluster's objects.
//!
//! An object's top owner is the last in its chain of controllers that has been read. The chain stays
//! within a namespace, so a Node does not stand for its static Pods.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use postern_core::{ClusterKind, GroupVersion, controller_of};
use postern_json::Node;

use crate::watches::{ApiError, DiscoveryError, Key, Object, Resource, Watches};

/// A longer chain is taken for a circle, in which each object stands for itself.
const LONGEST_CHAIN: usize = 16;

/// What is kept of an object.
#[derive(Debug)]
pub struct Member {
    /// Its kind.
    pub resource: Arc<Resource>,
    /// Its namespace and name.
    pub key: Key,
    /// Its uid, or its path if it has none, as in some aggregated APIs.
    pub uid: Arc<str>,
    pub(super) has_uid: bool,
    /// The labels that [`Owners`] was asked to keep.
    pub(super) labels: Vec<(String, String)>,
    pub(super) controller: Option<Controller>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Controller {
    uid: Arc<str>,
    kind: Arc<OwnerKind>,
}

/// A kind that owner references name.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct OwnerKind {
    pub(super) kind: ClusterKind,
    /// Whether the objects that name it are in a namespace.
    namespaced: bool,
}

/// The objects that have been read, with their controllers.
#[derive(Default)]
pub struct Owners {
    labels: Vec<String>,
    members: HashMap<Arc<str>, Member>,
    dependents: HashMap<Arc<str>, HashSet<Arc<str>>>,
    kinds: HashSet<Arc<OwnerKind>>,
    /// Those that [`Self::take_new_kinds`] has yet to give.
    new_kinds: Vec<Arc<OwnerKind>>,
    /// The group and name of each kind that [`Self::add`] has been given.
    read: HashSet<(String, String)>,
}

/// How [`Owners`] knows an object.
pub(super) fn id_of(resource: &Resource, object: &Object) -> Arc<str> {
    if object.uid.is_empty() { resource.path(&object.key).into() } else { object.uid.clone() }
}

impl OwnerKind {
    /// `None` if no object of it can be an owner.
    pub(super) async fn discover(
        &self,
        watches: &Watches,
    ) -> Result<Option<Arc<Resource>>, ApiError> {
        match watches.discover(&self.kind).await {
            Ok(found) => Ok(found.into_iter().find(|it| {
                (&it.group, &it.kind, it.namespaced)
                    == (&self.kind.group, &self.kind.kind, self.namespaced)
            })),
            Err(DiscoveryError::Missing) => Ok(None),
            Err(DiscoveryError::Unreachable(error)) => Err(error),
        }
    }
}

impl Owners {
    pub(super) fn keeping(labels: Vec<String>) -> Self {
        Self { labels, ..Self::default() }
    }

    /// Takes in an object, in place of any earlier state of it.
    pub fn add(&mut self, resource: &Arc<Resource>, object: &Object) {
        let member = self.member_of(resource, object);
        self.insert(member);
    }

    pub(super) fn member_of(&mut self, resource: &Arc<Resource>, object: &Object) -> Member {
        let head = object.head().ok();
        let head = head.as_ref().map(|it| it.root());
        let label = |key: &String| {
            Some((key.clone(), head?.at(&["metadata", "labels", key])?.as_str()?.to_owned()))
        };
        Member {
            resource: resource.clone(),
            key: object.key.clone(),
            uid: id_of(resource, object),
            has_uid: !object.uid.is_empty(),
            labels: self.labels.iter().filter_map(label).collect(),
            controller: head.and_then(controller_of).and_then(|it| self.controller(it, resource)),
        }
    }

    fn controller(&mut self, reference: Node<'_>, resource: &Resource) -> Option<Controller> {
        let text = |key| reference.get(key)?.as_str();
        let group = GroupVersion::of(text("apiVersion")?, "").group.to_owned();
        let kind = ClusterKind { group, kind: text("kind")?.to_owned(), ..ClusterKind::default() };
        let named = OwnerKind { kind, namespaced: resource.namespaced };
        let kind = self.kinds.get(&named).cloned().unwrap_or_else(|| Arc::new(named));
        if self.kinds.insert(kind.clone()) {
            self.new_kinds.push(kind.clone());
        }
        Some(Controller { uid: text("uid")?.into(), kind })
    }

    pub(super) fn insert(&mut self, member: Member) {
        self.remove(&member.uid);
        if let Some(controller) = &member.controller {
            self.dependents.entry(controller.uid.clone()).or_default().insert(member.uid.clone());
        }
        self.read.insert((member.resource.group.clone(), member.resource.kind.clone()));
        self.members.insert(member.uid.clone(), member);
    }

    pub(super) fn remove(&mut self, uid: &str) {
        if let Some(Controller { uid: owner, .. }) =
            self.members.remove(uid).and_then(|it| it.controller)
            && let Some(siblings) = self.dependents.get_mut(&owner)
        {
            siblings.remove(uid);
            if siblings.is_empty() {
                self.dependents.remove(&owner);
            }
        }
    }

    pub(super) fn get(&self, uid: &str) -> Option<&Member> {
        self.members.get(uid)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    /// The objects that name this one as their controller.
    pub(super) fn dependents(&self, uid: &str) -> impl Iterator<Item = &Member> + use<'_> {
        self.dependents.get(uid).into_iter().flatten().filter_map(|uid| self.get(uid))
    }

    /// The top owner of an object that has been added. It is the object itself if it has no other.
    pub fn top(&self, uid: &str) -> Option<&Member> {
        let start = self.get(uid)?;
        let mut top = start;
        for _ in 0..LONGEST_CHAIN {
            let owner = top.controller.as_ref().and_then(|it| self.get(&it.uid));
            match owner.filter(|owner| owner.key.namespace == start.key.namespace) {
                Some(owner) => top = owner,
                None => return Some(top),
            }
        }
        Some(start)
    }

    /// The kinds of owner that have been named since the last call.
    pub(super) fn take_new_kinds(&mut self) -> Vec<Arc<OwnerKind>> {
        std::mem::take(&mut self.new_kinds)
    }

    /// Makes every kind that is still named a new one.
    pub(super) fn renew_kinds(&mut self) {
        let named = self.members.values().filter_map(|it| it.controller.as_ref());
        self.kinds = named.map(|it| it.kind.clone()).collect();
        self.new_kinds = self.kinds.iter().cloned().collect();
    }

    /// Lists the kinds of owner that are named and have not been added, in `namespaces` or else
    /// everywhere. One that may not be listed ends its chains. Gives every other failure.
    pub async fn complete(&mut self, watches: &Watches, namespaces: &[String]) -> Vec<String> {
        let mut gaps = Vec::new();
        while let Some(owner) = self.new_kinds.pop() {
            let ClusterKind { group, kind, .. } = &owner.kind;
            if !self.read.contains(&(group.clone(), kind.clone()))
                && let Err(error) = self.list(&owner, watches, namespaces).await
                && error.code != 403
            {
                gaps.push(format!("cannot list the owners of the kind {kind}: {error}"));
            }
        }
        gaps
    }

    async fn list(
        &mut self,
        kind: &OwnerKind,
        watches: &Watches,
        namespaces: &[String],
    ) -> Result<(), ApiError> {
        let Some(resource) = kind.discover(watches).await? else { return Ok(()) };
        for namespace in resource.places(namespaces) {
            let mut pages = watches.api().pages(&resource, namespace, "");
            while let Some(page) = pages.next().await? {
                page.iter().for_each(|object| self.add(&resource, object));
            }
        }
        Ok(())
    }
}
