//! Lets policies read what earlier requests would have stored.

use std::sync::PoisonError;

use postern_json::Document;
use serde_json::Value;

use super::Engine;
use crate::lookups::cluster::Identity;

impl Engine {
    /// From now on policies find `object`, in place of any namesake in the context or the cluster.
    pub fn assume_stored(&self, object: &Value) {
        self.write(object, true);
    }

    /// From now on they find no object of its kind, namespace and name.
    pub fn assume_deleted(&self, object: &Value) {
        self.write(object, false);
    }

    fn write(&self, object: &Value, exists: bool) {
        // Whatever has been admitted has been read within the limits.
        let json = object.to_string().into();
        let Ok(document) = Document::parse_with_depth(json, usize::MAX) else { return };
        let own = Identity::of(document.root());
        let Identity { kind, namespace, name } = &own;
        let policies = self.policies.load();
        let copy = self.resources.cluster.get().map(|cluster| cluster.copy());
        let live = (policies.description().needs.reads.iter())
            .filter(|read| read.group == kind.group && read.kind == kind.kind)
            .find_map(|read| copy.as_ref()?.kind(read)?.get(namespace, name));
        let hidden = live.or_else(|| policies.context.get(kind, namespace, name)).map(Identity::of);
        let writes = self.resources.writes.get_or_init(Default::default);
        let mut writes = writes.write().unwrap_or_else(PoisonError::into_inner);
        writes.set(own, exists.then_some(document), hidden);
    }
}
