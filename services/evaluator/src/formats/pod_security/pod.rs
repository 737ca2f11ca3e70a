//! The Pod that controls inspect, and the one walk over its containers.

use std::cell::OnceCell;
use std::collections::HashMap;

use postern_json::Node;

use super::field::{Field, Owner, Read};

/// Each list of containers, and what a message calls its items.
const LISTS: [([&str; 2], &str); 3] = [
    (["spec", "containers"], "container"),
    (["spec", "initContainers"], "init container"),
    (["spec", "ephemeralContainers"], "ephemeral container"),
];

/// A Pod, or a workload's Pod template.
pub(super) struct Pod<'a> {
    /// What holds `metadata` and `spec`.
    pub(super) root: Field<'a>,
    /// Regular, init and ephemeral. There is at least one.
    pub(super) containers: Vec<Field<'a>>,
    by_name: OnceCell<HashMap<&'a str, Owner<'a>>>,
}

impl<'a> Pod<'a> {
    /// Reads the Pod that stands at `path` in `object`.
    pub(super) fn read(object: Node<'a>, path: &'a [&'a str]) -> Read<Self> {
        Field::root(Owner::Pod, Some(object), &[]).at(path)?;
        let root = Field::root(Owner::Pod, object.at(path), path);
        let mut containers = Vec::new();
        for (keys, noun) in &LISTS {
            let list = root.at(keys)?;
            // Paths start again at each container, so these borrow nothing of `list`.
            let nodes =
                object.at(path).and_then(|pod| pod.at(keys)).into_iter().flat_map(Node::items);
            for (item, node) in list.items()?.zip(nodes) {
                item.at(&["name"])?.text()?;
                let name = node.get("name").and_then(Node::as_str).unwrap_or_default();
                let owner = Owner::Container { noun, name, position: containers.len() };
                containers.push(Field::root(owner, Some(node), &[]));
            }
            // Else a misspelt `containers` would pass for having nothing to check.
            if containers.is_empty() {
                return Err(list.must_be("a list of at least one container"));
            }
        }
        Ok(Self { root, containers, by_name: OnceCell::new() })
    }

    /// Visits the `securityContext` of the Pod, then that of each container.
    pub(super) fn each_context(&self, mut visit: impl FnMut(&Field<'_>) -> Read) -> Read {
        visit(&self.context()?)?;
        self.each_container_context(visit)
    }

    /// Visits the `securityContext` of each container, set or not.
    pub(super) fn each_container_context(&self, mut visit: impl FnMut(&Field<'_>) -> Read) -> Read {
        self.containers.iter().try_for_each(|container| visit(&container.at(&["securityContext"])?))
    }

    /// The Pod's own `securityContext`.
    pub(super) fn context(&self) -> Read<Field<'_>> {
        self.root.at(&["spec", "securityContext"])
    }

    pub(super) fn annotations(&self) -> Read<Field<'_>> {
        self.root.at(&["metadata", "annotations"])
    }

    pub(super) fn volumes(&self) -> Read<Field<'_>> {
        self.root.at(&["spec", "volumes"])
    }

    /// The container that an annotation names.
    pub(super) fn container_named(&self, name: &str) -> Option<Owner<'a>> {
        let named = |container: &Field<'a>| match container.owner {
            Owner::Container { name, .. } => Some((name, container.owner)),
            Owner::Pod => None,
        };
        let by_name =
            self.by_name.get_or_init(|| self.containers.iter().filter_map(named).collect());
        by_name.get(name).copied()
    }

    /// Each container's image, in order. One that is not a string is `None`.
    pub(super) fn images(&self) -> impl Iterator<Item = Option<&'a str>> {
        self.containers.iter().map(|container| container.node()?.get("image")?.as_str())
    }

    pub(super) fn is_windows(&self) -> Read<bool> {
        Ok(self.root.at(&["spec", "os", "name"])?.text()? == Some("windows"))
    }

    /// Root in such a Pod is not root on the node.
    pub(super) fn has_user_namespace(&self) -> Read<bool> {
        Ok(self.root.at(&["spec", "hostUsers"])?.flag()? == Some(false))
    }
}
