mod kinds;
mod ledger;
mod reports;

use std::sync::Arc;

use postern_core::{Finding, Mode, OnError, Verdict};
use serde_json::json;

use super::result::Rating;
use super::{Ledger, RuleResult};
use crate::watches::{Object, Resource};

fn resource(group: &str, version: &str, kind: &str) -> Arc<Resource> {
    let (group, version, plural) = (group.into(), version.into(), kind.to_lowercase() + "s");
    Arc::new(Resource { group, version, kind: kind.into(), plural, namespaced: true })
}

fn result(rule: &str, mode: Mode, verdict: Verdict, is_confidential: bool) -> Option<RuleResult> {
    let finding = Finding { mode, ..Finding::of_backend(rule.into(), OnError::Reject, verdict) };
    RuleResult::of(&finding, Rating::default(), is_confidential)
}

/// A failure of each rule that has a message, and a pass of the others.
fn results(rules: &[(&str, &str)]) -> Vec<RuleResult> {
    let verdict = |message: &str| {
        if message.is_empty() { Verdict::Allowed } else { Verdict::denied(message) }
    };
    rules
        .iter()
        .filter_map(|&(rule, message)| result(rule, Mode::Enforce, verdict(message), false))
        .collect()
}

impl Ledger {
    /// An object in the namespace `shop`, whose name is its uid too.
    fn put(
        &mut self,
        kind: &str,
        name: &str,
        owner: Option<&str>,
        results: Option<Vec<RuleResult>>,
    ) {
        self.put_in("shop", kind, name, owner, results);
    }

    fn put_in(
        &mut self,
        namespace: &str,
        kind: &str,
        name: &str,
        owner: Option<&str>,
        results: Option<Vec<RuleResult>>,
    ) {
        let owners: Vec<_> = (owner.iter())
            .map(|uid| json!({"apiVersion": "v1", "kind": "Owner", "uid": uid, "controller": true}))
            .collect();
        let metadata =
            json!({"name": name, "namespace": namespace, "uid": name, "ownerReferences": owners});
        let resource = resource("", "v1", kind);
        let object = Object::read(&resource, &json!({"metadata": metadata}).to_string()).unwrap();
        self.record(&resource, &object, results);
    }
}
