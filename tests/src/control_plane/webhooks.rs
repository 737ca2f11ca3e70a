//! Registers webhooks, and knows when the API server has begun to call them.

use std::sync::atomic::{AtomicU32, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{ControlPlane, eventually};

/// Numbers the configurations, as the API server calls them in the order of their names.
static REGISTERED: AtomicU32 = AtomicU32::new(0);

/// A webhook to register.
#[derive(Clone, Debug)]
#[must_use]
pub struct Webhook {
    kind: &'static str,
    entry: Value,
}

impl Webhook {
    /// A mutating webhook for every write and connection in one namespace, subresources included.
    /// It is reinvoked if needed, and fails closed.
    pub fn mutating(url: &str, ca_pem: &str, namespace: &str) -> Self {
        let webhook =
            Self::validating(url, ca_pem, namespace).with("reinvocationPolicy", "IfNeeded");
        Self { kind: "MutatingWebhookConfiguration", ..webhook }
    }

    /// A validating webhook for every write and connection in one namespace, subresources included.
    /// It fails closed.
    pub fn validating(url: &str, ca_pem: &str, namespace: &str) -> Self {
        let entry = json!({
            "name": "test.postern.dev",
            "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(ca_pem)},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            // A cluster-scoped object would pass any namespace selector.
            "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"],
                "resources": ["*/*"], "scope": "Namespaced"}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Fail",
            "timeoutSeconds": 30,
        });
        Self { kind: "ValidatingWebhookConfiguration", entry }
    }

    /// Sets a field of the webhook, such as `rules` or `failurePolicy`.
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.entry[field] = value.into();
        self
    }
}

/// Registered webhooks, which are removed when this is dropped.
#[must_use]
pub struct Registration<'a> {
    control_plane: &'a ControlPlane,
    paths: Vec<String>,
}

impl ControlPlane {
    /// Registers webhooks, and waits until they take effect. Mutating ones are called in the order of registration.
    #[track_caller]
    pub fn register(&self, webhooks: impl IntoIterator<Item = Webhook>) -> Registration<'_> {
        let mut registration = Registration { control_plane: self, paths: Vec::new() };
        for Webhook { kind, entry } in webhooks {
            let name = format!("test{:06}", REGISTERED.fetch_add(1, Ordering::Relaxed));
            let configuration = json!({
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": kind,
                "metadata": {"name": name},
                "webhooks": [entry, sentinel(&name, &entry)],
            });
            self.create(&configuration).ok();
            registration.paths.push(self.path_of(&configuration));
            let probe = json!({"apiVersion": "v1", "kind": "LimitRange",
                "metadata": {"name": "probe", "labels": {"sentinel": name}}});
            eventually("the webhook takes effect", || {
                let response = self.dry_run(&probe);
                response
                    .text
                    .contains(&format!("no such key: {name}"))
                    .then_some(())
                    .ok_or(response)
            });
        }
        registration
    }
}

/// A webhook whose condition fails on the probe alone, so that it refuses without being called. The
/// API server loads a configuration whole: once it refuses the probe, the real webhook is in force.
fn sentinel(name: &str, real: &Value) -> Value {
    json!({
        "name": "sentinel.postern.dev",
        "clientConfig": real["clientConfig"],
        "objectSelector": {"matchLabels": {"sentinel": name}},
        "matchConditions": [{"name": "fails", "expression": format!("object.{name} == 1")}],
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"],
            "resources": ["limitranges"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    })
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        for path in &self.paths {
            let url = format!("{}{path}", self.control_plane.url);
            // A second panic would abort the run, and the server may be what failed.
            let _ = self.control_plane.client.send(http::Request::delete(url).body("").unwrap());
        }
    }
}
