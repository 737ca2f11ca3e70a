//! What the watcher must be allowed to do for the described bindings, and no more.
//!
//! What it needs whatever the module is, such as its store and its Lease, is in the chart.

mod resources;
mod rights;
mod rule;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use postern_core::{
    ANY, Action, Binding, ClusterKind, Description, Mode, Operation, Owner, Phase, Target,
    holds_data,
};
use postern_module::Module;
use postern_schema::Kinds;
use postern_source::{Problem, Problems};
use resources::{Resource, resolve};
pub use rights::{Call, Rights};
pub(crate) use rule::Rule;
use rule::written;
use serde::Serialize;

use crate::metadata::spec_path;

const RBAC: &str = "rbac.authorization.k8s.io";
const READ: &[&str] = &["list", "watch"];
const FINALIZE: &[&str] = &["list", "watch", "patch"];
const GENERATE_AND_KEEP: &[&str] = &["list", "watch", "create", "patch"];
const GENERATE: &[&str] = &["list", "watch", "create", "patch", "delete"];

/// The rules of the watcher's ClusterRole.
#[derive(Default, Serialize)]
pub(crate) struct Derived {
    always: BTreeSet<Rule>,
    /// Needed only while scans are on.
    scan: BTreeSet<Rule>,
    /// Needed for as long as something is left to clean up, by `GROUP/KIND/PURPOSE`.
    claims: BTreeMap<String, Rule>,
}

struct Deriving {
    kinds: Kinds,
    own: Vec<Rule>,
    derived: Derived,
    /// Each with its help, and each once.
    warnings: BTreeMap<String, &'static str>,
}

/// The rules of a backend's ClusterRole. It is the `index`th of the module's.
pub(crate) fn of_backend(
    module: &Module,
    index: usize,
    description: Option<&Description>,
    problems: &mut Problems,
) -> Vec<Rule> {
    let own = module.spec.backends.get(index).map_or(&[][..], |spec| &spec.rbac);
    let mut rules = written(own, module, &spec_path().key("backends").index(index), problems);
    let access = description.into_iter().flat_map(|it| &it.needs.access).map(Rule::from);
    rules.extend(access.filter(|rule| !rules.contains(rule)).collect::<Vec<_>>());
    rules
}

pub(crate) fn derive(
    module: &Module,
    descriptions: &[&Description],
    problems: &mut Problems,
) -> Derived {
    let own = written(&module.spec.rbac, module, &spec_path(), problems);
    let derived = Derived { always: own.iter().cloned().collect(), ..Derived::default() };
    let defined = module.definitions(descriptions.iter().copied(), &mut Problems::default());
    let mut deriving =
        Deriving { kinds: module.kinds_with(&defined), own, derived, warnings: BTreeMap::new() };
    descriptions.iter().for_each(|description| deriving.add_backend(description));
    for uuid in module.pepr.values().map(|package| &package.uuid) {
        let resource_names = ["store", "schedule"].map(|it| format!("pepr-{uuid}-{it}")).into();
        let import = Rule { resource_names, ..Rule::on("pepr.dev", "peprstores", &["get"]) };
        deriving.derived.always.insert(import);
    }
    for (message, help) in deriving.warnings {
        problems.push(Problem::general(message).with_help(help).as_warning());
    }
    deriving.derived
}

impl Deriving {
    fn add_backend(&mut self, description: &Description) {
        description.needs.reads.iter().for_each(|kind| self.read(kind));
        if description.needs.authorizer {
            let reviews = Rule::on("authorization.k8s.io", "subjectaccessreviews", &["create"]);
            self.derived.always.insert(reviews);
        }
        for capability in &description.capabilities {
            for binding in &capability.bindings {
                self.add_binding(&capability.id_of(binding), binding);
            }
        }
    }

    fn add_binding(&mut self, id: &str, binding: &Binding) {
        let targets = binding.filter.targets.iter();
        let objects = targets.filter(|it| ["", ANY].contains(&it.subresource.as_str()));
        match &binding.action {
            Action::Admit(Phase::Mutate) => return,
            Action::Admit(Phase::Validate) => {
                let created = objects.filter(|it| it.operations.contains(&Operation::Create));
                return created.for_each(|target| self.scan(id, &kind_of(target)));
            }
            Action::Watch | Action::Reconcile { .. } => {
                objects.clone().for_each(|it| self.read(&kind_of(it)))
            }
            Action::Finalize { .. } => {
                objects.clone().for_each(|it| self.claim(&kind_of(it), "finalize", FINALIZE));
            }
        }
        for kind in objects.map(kind_of) {
            if binding.writes_status {
                self.allow(&kind, "/status", &["patch"]);
            }
            // Under OwnerReferencesPermissionEnforcement, a child may not block its owner's deletion without it.
            if !binding.owns.is_empty() {
                self.allow(&kind, "/finalizers", &["update"]);
            }
        }
        for kind in &binding.owns {
            self.allow(kind, "", GENERATE);
            self.warn_of_grants(id, "owns", kind);
        }
        if let Some(generates) = binding.action.generates() {
            // Objects of another kind may be left from a rule that did not keep them.
            let ClusterKind { group, kind, .. } = &generates.kind;
            let never_deletes = holds_data(group, kind) && generates.keeps(group, kind);
            let verbs = if never_deletes { GENERATE_AND_KEEP } else { GENERATE };
            self.claim(&generates.kind, "generate", verbs);
            self.warn_of_grants(id, "generates", &generates.kind);
            if binding.mode != Mode::Enforce {
                binding.filter.targets.iter().for_each(|target| self.scan(id, &kind_of(target)));
            }
        }
        // A failed delivery is an Event on its object, in any namespace.
        self.derived.always.insert(Rule::on("", "events", &["create", "patch"]));
    }

    fn read(&mut self, kind: &ClusterKind) {
        self.allow(kind, "", READ);
    }

    /// `subresource` is empty, or starts with a slash.
    fn allow(&mut self, kind: &ClusterKind, subresource: &str, verbs: &[&str]) {
        for Resource { group, plural, .. } in self.resolve(kind) {
            self.derived.always.insert(Rule::on(&group, &format!("{plural}{subresource}"), verbs));
        }
    }

    /// A validation of every kind is no wish that the watcher read every Secret.
    fn scan(&mut self, id: &str, kind: &ClusterKind) {
        for resource in self.resolve(kind) {
            let Resource { group, plural, .. } = &resource;
            let is_written =
                READ.iter().all(|verb| self.own.iter().any(|it| it.allows(group, plural, verb)));
            if !resource.is_wildcard() || is_written {
                self.derived.scan.insert(Rule::on(group, plural, READ));
                // A result is counted on its top owner.
                let owners = Owner::kinds().filter(|it| may_own(it.kind.name, group, plural));
                self.derived.scan.extend(owners.map(|it| Rule::on(it.kind.group, it.plural, READ)));
            } else {
                self.warnings.insert(
                    format!("`{id}` has a wildcard, so scans cannot read all that it judges"),
                    "admission is not affected. Name the kinds, allow `list` and `watch` on them in \
                     the Module's `rbac`, or set the chart's scan.enabled to false",
                );
            }
        }
    }

    fn claim(&mut self, kind: &ClusterKind, purpose: &str, verbs: &[&str]) {
        for resource in self.resolve(kind) {
            let Resource { group, plural, kind, .. } = &resource;
            let rule = Rule::on(group, plural, verbs);
            if resource.is_wildcard() || kind.is_empty() {
                self.derived.always.insert(rule);
            } else {
                let claim = self.derived.claims.entry(format!("{group}/{kind}/{purpose}"));
                let widest = claim.or_default();
                if widest.verbs.len() < rule.verbs.len() {
                    *widest = rule;
                }
            }
        }
    }

    /// The API server lets no one grant what they lack, but by `bind` or `escalate`.
    fn warn_of_grants(
        &mut self,
        id: &str,
        does: &str,
        ClusterKind { group, kind, .. }: &ClusterKind,
    ) {
        let verb = if kind.ends_with("Binding") { "bind" } else { "escalate" };
        let may =
            |rule: &Rule| ["roles", "clusterroles"].iter().any(|it| rule.allows(RBAC, it, verb));
        if group == RBAC && !self.own.iter().any(may) {
            self.warnings.insert(
                format!("`{id}` {does} a {kind}, which may grant only what the watcher has itself"),
                "in the Module's `rbac`, give the watcher those rights, or `bind` on the role by \
                 its name",
            );
        }
    }

    fn resolve(&mut self, kind: &ClusterKind) -> BTreeSet<Resource> {
        let resources = resolve(kind, &self.kinds);
        for Resource { group, plural, kind, .. } in resources.iter().filter(|it| it.is_guess) {
            self.warnings.insert(
                format!(
                    "the resource of {group}/{kind} is not known, and is taken to be `{plural}`"
                ),
                "put its CustomResourceDefinition among the policies, or give its plural",
            );
        }
        resources
    }
}

fn kind_of(target: &Target) -> ClusterKind {
    let Target { group, version, kind, resource, .. } = target.clone();
    ClusterKind { group, version, kind, resource }
}

/// Whether a workload of the kind `owner` may stand above objects of a resource.
fn may_own(owner: &str, group: &str, plural: &str) -> bool {
    matches!(
        (owner, group, plural),
        (_, "", "pods") | ("Deployment", "apps", "replicasets") | ("CronJob", "batch", "jobs")
    )
}
