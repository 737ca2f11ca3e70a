//! Notices a Pepr module that has started anew. Under Pepr each start brings it every object, and
//! modules count on that to rebuild what they keep in memory.

use std::collections::HashMap;
use std::sync::Arc;

use postern_backend::Backend;

use crate::Context;

/// The revisions of each Pepr backend's replicas that were up at the last look.
#[derive(Default)]
pub(super) struct Revivals(HashMap<Arc<str>, Vec<Arc<str>>>);

impl Revivals {
    /// The Pepr backends that are back from an outage, or up with other revisions than before.
    pub(super) fn look(&mut self, context: &Context) -> Vec<Arc<Backend>> {
        let module = context.module.borrow().clone();
        let is_pepr = |backend: &&Arc<Backend>| {
            backend.catalog().is_some_and(|catalog| {
                let name = &catalog.description().settings.module;
                module.pepr.contains_key(&**backend.name())
                    || module.pepr.values().any(|it| it.name == *name)
            })
        };
        let mut revived = Vec::new();
        for backend in context.backends.all().filter(is_pepr) {
            let replicas = backend.replicas();
            let up = replicas.iter().filter(|replica| replica.is_up());
            let now: Vec<_> = up.filter_map(|it| Some(it.catalog()?.revision().clone())).collect();
            let before = self.0.insert(backend.name().clone(), now.clone());
            if !now.is_empty() && before.is_some_and(|before| before != now) {
                revived.push(backend.clone());
            }
        }
        revived
    }
}
