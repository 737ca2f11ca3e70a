//! The `matchConditions` by which the API server itself leaves requests out, so that they pass with
//! every gateway down. One is written only where the rules need it, as each costs every request.

use crate::scan::{MODULE_LABEL, ReportApi};
use postern_core::{Operation, SPARED};
use serde_json::{Value, json};

use super::{Endpoint, Rules};
use crate::install::MANAGER;

/// Leaves out what a wildcard spares, but for the operations that a rule asks for by name.
pub(super) fn spared(rules: &Rules) -> Option<Value> {
    let tests = SPARED.iter().filter_map(|(group, resource)| {
        let named = rules.named_beside_wildcard(group, resource)?;
        let mut test = is_for(group, resource);
        if !named.is_empty() {
            test += &format!(" && !(request.operation in {})", json!(named));
        }
        Some(test)
    });
    unless("spared-by-wildcards", any_of(tests.collect()))
}

/// Leaves out a request that the API server did not convert. A Scale looks the same in every
/// version of its parent, so there the gateway decides.
pub(super) fn converted() -> Value {
    let expression = "request.kind != request.requestKind || request.kind.kind == 'Scale'";
    json!({"name": "converted", "expression": expression})
}

/// What the watcher writes for its own bookkeeping. What a binding generates is not among it.
pub(super) struct OwnWrites {
    /// Who the watcher is to the API server.
    pub(super) user: String,
    /// Whether it may have finalizers or marks to change.
    pub(super) has_claims: bool,
}

impl OwnWrites {
    /// The user alone is not enough: it also writes generated objects, and under `dev` it is a person.
    pub(super) fn condition(&self, endpoint: &Endpoint, rules: &Rules) -> Option<Value> {
        let reached = |places: &[(&str, &str)]| {
            let places = places.iter().filter(|(group, resource)| rules.reach(group, resource));
            any_of(places.map(|(group, resource)| is_for(group, resource)).collect())
        };
        let kinds: Vec<_> = ReportApi::ALL.iter().flat_map(|api| api.resources()).collect();
        let reports =
            reached(&kinds.iter().map(|it| (&*it.group, &*it.plural)).collect::<Vec<_>>());
        let claims = (self.has_claims && rules.have(Operation::Update))
            .then(|| ONLY_METADATA_CHANGES.to_owned());
        let managed = [reached(&[("", "events")]), reports.clone(), claims];
        let managed = any_of(managed.into_iter().flatten().collect()).map(|any| {
            format!(
                "has(request.options) && has(request.options.fieldManager) \
                 && request.options.fieldManager == '{MANAGER}' && {any}"
            )
        });
        // A DELETE names no field manager.
        let module = &endpoint.module;
        let deleted = reports.map(|reports| {
            format!(
                "request.operation == 'DELETE' && {reports} && has(oldObject.metadata.labels) \
                 && oldObject.metadata.labels.exists(key, key == '{MODULE_LABEL}' \
                 && oldObject.metadata.labels[key] == {})",
                json!(module)
            )
        });
        let records = endpoint.records.as_ref().and_then(|(namespace, names)| {
            let kinds = reached(&[("", "configmaps"), ("coordination.k8s.io", "leases")])?;
            Some(format!(
                "{kinds} && has(request.name) && request.name in {} && request.namespace == {}",
                json!(names),
                json!(namespace)
            ))
        });
        let any = any_of([managed, deleted, records].into_iter().flatten().collect())?;
        let user = json!(self.user);
        let test = format!(
            "has(request.userInfo.username) && request.userInfo.username == {user} && {any}"
        );
        unless("own-writes", Some(test))
    }
}

/// Other webhooks may label an old object as it gets its finalizer. Whatever else they change is judged.
const ONLY_METADATA_CHANGES: &str = "request.operation == 'UPDATE' && !has(request.subResource) \
    && oldObject.all(key, key in object) \
    && object.all(key, key == 'metadata' || key in oldObject && object[key] == oldObject[key])";

fn is_for(group: &str, resource: &str) -> String {
    format!("request.resource.resource == '{resource}' && request.resource.group == '{group}'")
}

fn any_of(tests: Vec<String>) -> Option<String> {
    (!tests.is_empty()).then(|| format!("({})", tests.join(" || ")))
}

fn unless(name: &str, test: Option<String>) -> Option<Value> {
    Some(json!({"name": name, "expression": format!("!({})", test?)}))
}
