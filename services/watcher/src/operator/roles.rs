//! What a child of the RBAC group may grant. No I/O.
//!
//! The API server would let the watcher pass on all its own rights, those to its certificates and
//! webhooks included. A backend may pass on only what the Module's `rbac` spells out.

use serde_json::Value;

use crate::watches::Key;

pub(super) const RBAC: &str = "rbac.authorization.k8s.io";

/// The Module's `rbac`.
pub(super) struct Grantable<'a>(pub(super) &'a [Value]);

impl Grantable<'_> {
    /// Whether a Role or ClusterRole has only rules that may be passed on.
    pub(super) fn covers(&self, plural: &str, name: &str, role: &Value) -> bool {
        self.allows(RBAC, plural, "escalate", name)
            || role["aggregationRule"].is_null()
                && role["rules"].as_array().into_iter().flatten().all(|it| self.covers_rule(it))
    }

    /// The kind and key of the role that a binding in `namespace` refers to, unless it may be bound.
    pub(super) fn unbound_role(&self, namespace: &str, binding: &Value) -> Option<(&str, Key)> {
        let (kind, plural, namespace) = match binding["roleRef"]["kind"].as_str() {
            Some("Role") => ("Role", "roles", namespace),
            _ => ("ClusterRole", "clusterroles", ""),
        };
        let name = binding["roleRef"]["name"].as_str().unwrap_or_default();
        (!self.allows(RBAC, plural, "bind", name)).then(|| (kind, Key::new(namespace, name)))
    }

    fn covers_rule(&self, rule: &Value) -> bool {
        let mut names: Vec<_> = texts(rule, "resourceNames").collect();
        if names.is_empty() {
            names.push("");
        }
        texts(rule, "verbs").all(|verb| {
            let allows_url = |url| {
                self.0.iter().any(|it| has(it, "verbs", verb) && has(it, "nonResourceURLs", url))
            };
            let allows_group = |group| {
                texts(rule, "resources")
                    .all(|resource| names.iter().all(|it| self.allows(group, resource, verb, it)))
            };
            texts(rule, "nonResourceURLs").all(allows_url)
                && texts(rule, "apiGroups").all(allows_group)
        })
    }

    /// An empty `name` stands for every object.
    fn allows(&self, group: &str, resource: &str, verb: &str, name: &str) -> bool {
        self.0.iter().any(|rule| {
            let mut names = texts(rule, "resourceNames").peekable();
            has(rule, "apiGroups", group)
                && has(rule, "resources", resource)
                && has(rule, "verbs", verb)
                && (names.peek().is_none() || names.any(|it| it == name))
        })
    }
}

fn texts<'v>(rule: &'v Value, field: &str) -> impl Iterator<Item = &'v str> + use<'v> {
    rule[field].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn has(rule: &Value, field: &str, wanted: &str) -> bool {
    texts(rule, field).any(|it| it == wanted || it == "*")
}
