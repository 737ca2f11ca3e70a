//! Which logged requests matter, by their resource alone. It may keep too many, never too few.

use std::sync::Arc;

use postern_core::{ANY, Action, Catalog, Operation, Target, is_spared, twin_group};
use postern_schema::Kinds;

use crate::Engine;
use crate::audit::ObjectRef;

/// The API server sends no webhook its own admission's configuration.
const NEVER_SENT: &str = "admissionregistration.k8s.io";

pub(super) struct Interest {
    catalogs: Vec<Arc<Catalog>>,
    /// Each with the namespaces that it is limited to, if it is.
    judged: Vec<(Target, Vec<String>)>,
    /// The kinds that policies, or the API server's own plugins, read.
    read: Vec<Target>,
}

impl Interest {
    pub(super) fn of(engines: &[Engine; 2]) -> Self {
        let catalogs: Vec<_> = engines.iter().flat_map(Engine::catalogs).collect();
        let mut judged = Vec::new();
        for catalog in &catalogs {
            let bindings = catalog.entries().iter().map(|entry| &entry.binding);
            for binding in bindings.filter(|binding| !binding.scans_only) {
                let targets = binding.filter.targets.iter().cloned();
                match binding.action {
                    Action::Admit(_) => {
                        judged.extend(targets.map(|it| (it, binding.filter.namespaces.clone())));
                    }
                    // Admission adds their finalizers.
                    Action::Finalize { .. } => judged.extend(targets.map(|target| {
                        (Target { operations: Operation::ALL.into(), ..target }, Vec::new())
                    })),
                    _ => {}
                }
            }
            let guarded =
                catalog.description().exceptions.iter().flat_map(|it| it.guarded_targets());
            judged.extend(guarded.map(|target| (target, Vec::new())));
        }
        let read = engines.iter().flat_map(Engine::kinds_read).map(|it| Target {
            group: it.group,
            kind: it.kind,
            resource: it.resource,
            ..Target::default()
        });
        Self { read: read.collect(), catalogs, judged }
    }

    /// Whether a rule may be for the request.
    pub(super) fn judges(&self, of: &ObjectRef, operations: &[Operation], kinds: &Kinds) -> bool {
        let is_ignored = |it: &Arc<Catalog>| it.description().settings.ignores(&of.namespace);
        let is_for = |(target, namespaces): &(Target, Vec<String>)| {
            operations.iter().any(|it| target.operations.contains(it))
                && (target.subresource == of.subresource || target.subresource == ANY)
                && (namespaces.is_empty()
                    || of.namespace.is_empty()
                    || namespaces.contains(&of.namespace))
                && names(target, of, kinds)
        };
        of.api_group != NEVER_SENT
            && self.judged.iter().any(is_for)
            && (of.namespace.is_empty() || !self.catalogs.iter().all(is_ignored))
    }

    /// Whether a later request may need the object: as its old object, or for a policy to read.
    pub(super) fn follows(&self, of: &ObjectRef, kinds: &Kinds) -> bool {
        self.judged.iter().any(|(target, _)| names(target, of, kinds)) || self.reads(of, kinds)
    }

    pub(super) fn reads(&self, of: &ObjectRef, kinds: &Kinds) -> bool {
        self.read.iter().any(|target| names(target, of, kinds))
    }
}

fn names(target: &Target, of: &ObjectRef, kinds: &Kinds) -> bool {
    let (group, resource) = (of.api_group.as_str(), of.resource.as_str());
    let is_in_group = [ANY, group].contains(&target.group.as_str())
        || twin_group(group, resource) == Some(&target.group);
    is_in_group
        && match (target.kind.as_str(), target.resource.as_str()) {
            (ANY, _) | (_, ANY) => !is_spared(group, resource),
            // On a subresource, such a target names the kind that is sent.
            (_, "") if !of.subresource.is_empty() => true,
            (kind, plural) if plural == resource || kind.is_empty() => plural == resource,
            (kind, plural) => match kinds.by_resource(group, resource).next() {
                Some(known) => known.kind == kind,
                None => plural.is_empty() || kinds.named(kind).next().is_none(),
            },
        }
}
