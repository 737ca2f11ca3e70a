//! The cluster objects that policies may read.

use std::collections::BTreeMap;

use postern_json::{Document, Node};
use postern_schema::Kinds;
use postern_source::{FieldPath, Problems};
use serde_json::json;

/// The label in which the API server repeats every Namespace's name.
pub(crate) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

type ByName<T> = BTreeMap<String, T>;

/// Objects by group, kind, namespace and name. A cluster-scoped one is in the namespace "".
///
/// Reading may fail, with the cause: a copy that was never synced is not an empty one. Objects
/// given as files count as complete.
#[derive(Default)]
pub(crate) struct Cluster {
    objects: ByName<ByName<ByName<ByName<Document>>>>,
}

impl Cluster {
    /// Holds `objects` as `kubectl apply` would store them: of two with one name, the later.
    pub(crate) fn new<'d>(
        objects: impl IntoIterator<Item = &'d postern_source::Document>,
        kinds: &Kinds,
        problems: &mut Problems,
    ) -> Self {
        let mut cluster = Self::default();
        for source in objects {
            if let Err(error) = cluster.insert(source, kinds) {
                problems.push(source.problem(&FieldPath::root(), error.to_string()));
            }
        }
        cluster
    }

    fn insert(
        &mut self,
        source: &postern_source::Document,
        kinds: &Kinds,
    ) -> Result<(), postern_json::Error> {
        let group = group_of(source.api_version().unwrap_or_default());
        let (kind, name) = (source.kind().unwrap_or_default(), source.name().unwrap_or_default());
        let written = source.value().pointer("/metadata/namespace").and_then(|it| it.as_str());
        let written = written.filter(|namespace| !namespace.is_empty());
        let namespace = match is_namespaced(kinds, group, kind) {
            Some(true) => written.or(Some("default")),
            Some(false) => None,
            None => written,
        };
        let mut object = source.value().clone();
        json_patch::merge(&mut object, &json!({"metadata": {"namespace": namespace}}));
        if (group, kind) == ("", "Namespace") {
            json_patch::merge(&mut object, &json!({"metadata": {"labels": {NAME_LABEL: name}}}));
        }
        let of_kind = self.objects.entry(group.into()).or_default().entry(kind.into()).or_default();
        let of_namespace = of_kind.entry(namespace.unwrap_or_default().into()).or_default();
        of_namespace.insert(name.into(), Document::from_value(&object)?);
        Ok(())
    }

    /// One object, in whichever version it was given.
    pub(crate) fn get(
        &self,
        group: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Node<'_>>, String> {
        Ok(self.within(group, kind, namespace)?.and_then(|it| it.get(name)).map(Document::root))
    }

    /// The objects of a kind in one namespace, sorted by name.
    pub(crate) fn list<'c>(
        &'c self,
        group: &str,
        kind: &str,
        namespace: &str,
    ) -> Result<impl Iterator<Item = Node<'c>> + use<'c>, String> {
        let objects = self.within(group, kind, namespace)?;
        Ok(objects.into_iter().flat_map(ByName::values).map(Document::root))
    }

    /// Every object.
    pub(crate) fn all(&self) -> Result<impl Iterator<Item = Node<'_>>, String> {
        let namespaces = self.objects.values().flat_map(ByName::values).flat_map(ByName::values);
        Ok(namespaces.flat_map(ByName::values).map(Document::root))
    }

    /// A Namespace that is not known is an error, never an empty one.
    pub(crate) fn namespace(&self, name: &str) -> Result<Node<'_>, String> {
        let missing = || format!("the Namespace `{name}` is not known; give it with --context");
        self.get("", "Namespace", "", name)?.ok_or_else(missing)
    }

    fn within(
        &self,
        group: &str,
        kind: &str,
        namespace: &str,
    ) -> Result<Option<&ByName<Document>>, String> {
        Ok(self.objects.get(group).and_then(|kinds| kinds.get(kind)?.get(namespace)))
    }
}

/// The group in an `apiVersion`; empty for the core group.
pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Whether a kind's objects live in namespaces, if its definition is at hand.
pub(crate) fn is_namespaced(kinds: &Kinds, group: &str, kind: &str) -> Option<bool> {
    kinds.named(kind).find(|known| known.group == group).map(|known| known.namespaced)
}
