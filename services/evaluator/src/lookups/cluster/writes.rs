//! What earlier requests have stored, where no cluster stores them, as in `postern eval`.

use std::collections::BTreeMap;

use postern_core::{ClusterKind, GroupVersion};
use postern_json::{Document, Node};

/// Past this many changes, whatever is built from the objects is built anew.
const REMEMBERED_CHANGES: usize = 1 << 16;

type ByName<T> = BTreeMap<String, T>;

/// Objects that hide their namesakes in files and in the cluster.
#[derive(Default)]
pub(crate) struct Writes {
    /// By group, kind, namespace and name. `None` hides an object that has been deleted.
    objects: ByName<ByName<ByName<ByName<Option<Document>>>>>,
    /// Each with the version in which the object was known until then.
    changes: Vec<(ClusterKind, String, String)>,
    forgotten: usize,
}

/// Which object it is. A cluster-scoped one is in the namespace "".
#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) kind: ClusterKind,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl Identity {
    pub(crate) fn of(object: Node<'_>) -> Self {
        let text = |path: &[&str]| object.at(path).and_then(Node::as_str).unwrap_or_default();
        let GroupVersion { group, version, name } =
            GroupVersion::of(text(&["apiVersion"]), text(&["kind"]));
        let (group, version, kind) = (group.into(), version.into(), name.into());
        Self {
            kind: ClusterKind { group, version, kind, resource: String::new() },
            namespace: text(&["metadata", "namespace"]).into(),
            name: text(&["metadata", "name"]).into(),
        }
    }
}

impl Writes {
    /// Stores an object, or deletes it. `hidden` is its namesake in files or in the cluster.
    pub(crate) fn set(
        &mut self,
        own: Identity,
        object: Option<Document>,
        hidden: Option<Identity>,
    ) {
        let Identity { kind, namespace, name } = own;
        let of_group = self.objects.entry(kind.group.clone()).or_default();
        let of_kind = of_group.entry(kind.kind.clone()).or_default();
        let names = of_kind.entry(namespace.clone()).or_default();
        let replaced = match object.is_some() || hidden.is_some() {
            true => names.insert(name.clone(), object),
            false => names.remove(&name),
        };
        if names.is_empty() {
            of_kind.remove(&namespace);
        }
        if self.changes.len() >= REMEMBERED_CHANGES {
            self.forgotten += std::mem::take(&mut self.changes).len();
        }
        let before = replaced.flatten().map(|it| Identity::of(it.root())).or(hidden);
        self.changes.push((before.map_or(kind, |it| it.kind), namespace, name));
    }

    /// One object if it has been written, which is `None` if it has been deleted.
    pub(super) fn get(
        &self,
        kind: &ClusterKind,
        namespace: &str,
        name: &str,
    ) -> Option<Option<Node<'_>>> {
        Some(self.within(kind, namespace)?.get(name)?.as_ref().map(Document::root))
    }

    /// Whether `object`, from files or from the cluster, has since been replaced or deleted.
    pub(super) fn hides(&self, object: Node<'_>) -> bool {
        let Identity { kind, namespace, name } = Identity::of(object);
        self.get(&kind, &namespace, &name).is_some()
    }

    /// The objects of a kind in one namespace, sorted by name.
    pub(super) fn list(&self, kind: &ClusterKind, namespace: &str) -> Vec<Node<'_>> {
        let objects = self.within(kind, namespace).into_iter().flat_map(ByName::values);
        objects.flatten().map(Document::root).collect()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Node<'_>> {
        let namespaces = self.objects.values().flat_map(ByName::values).flat_map(ByName::values);
        namespaces.flat_map(ByName::values).flatten().map(Document::root)
    }

    /// How many changes there have been.
    pub(super) fn mark(&self) -> usize {
        self.forgotten + self.changes.len()
    }

    /// The kind, namespace and name of each object that has changed, unless some are forgotten.
    pub(super) fn changes_since(&self, mark: usize) -> Option<&[(ClusterKind, String, String)]> {
        self.changes.get(mark.checked_sub(self.forgotten)?..)
    }

    fn within(&self, kind: &ClusterKind, namespace: &str) -> Option<&ByName<Option<Document>>> {
        self.objects.get(&kind.group)?.get(&kind.kind)?.get(namespace)
    }
}
