//! The module as its Pods read it.
//!
//! Its documents are written anew, in declared order, so that it does not matter where their files
//! were, and nothing else of those folders is shipped.

use postern_core::{FailurePolicy, OnError, Settings};
use postern_module::{
    API_VERSION, Definitions, MODULE_FILE, Module, PEPR_PACKAGE, is_definition, is_namespace_glob,
};
use postern_source::Document;
use serde_json::{Map, Value, json};

use crate::{Files, check_name, text};

/// Text past this is packed, as a ConfigMap holds 1 MiB.
const TEXT_BYTES: usize = 768 << 10;
/// These shape the workloads, and mean nothing to a running service.
const BUILD_ONLY: [&str; 5] = ["appVersion", "crds", "customLabels", "env", "rbac"];

/// The files for an archive.
pub(crate) fn files_of(module: &Module, definitions: &Definitions, name: &str) -> Files {
    let policies: String = documents_of(module, definitions).map(|it| format!("{it}\n")).collect();
    let (document, mut files) = around(module, name, "policies.json");
    files.insert("policies.json".into(), policies.into());
    files.insert(MODULE_FILE.into(), format!("{document}\n").into());
    files
}

/// The same for people to read, unless they are too large or hold a secret.
pub(crate) fn text_of(module: &Module, definitions: &Definitions, name: &str) -> Option<Files> {
    let (document, mut files) = around(module, name, "policies.yaml");
    let policies = text::of(&documents_of(module, definitions).collect::<Vec<_>>())?;
    files.insert("policies.yaml".into(), policies.into());
    files.insert(MODULE_FILE.into(), text::of(&[&document])?.into());
    let fits = files.values().map(Vec::len).sum::<usize>() <= TEXT_BYTES;
    (fits && !holds_secrets(module)).then_some(files)
}

/// Whether a Secret with content is among its objects, or those that it generates.
pub(crate) fn holds_secrets(module: &Module) -> bool {
    fn has_secret(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(has_secret),
            Value::Object(fields) => {
                let has_content = fields.contains_key("data") || fields.contains_key("stringData");
                (has_content && value["kind"] == "Secret") || fields.values().any(has_secret)
            }
            _ => false,
        }
    }
    documents_of(module, &Definitions::new()).any(has_secret)
}

/// The definitions are among them, since the watcher upgrades those that Helm may not.
fn documents_of<'m>(
    module: &'m Module,
    definitions: &'m Definitions,
) -> impl Iterator<Item = &'m Value> {
    let exceptions = module.exceptions.iter().map(|declared| &declared.document);
    let is_replaced = |it: &&Document| {
        is_definition(it.value()) && it.name().is_some_and(|name| definitions.contains_key(name))
    };
    let documents = module.documents.iter().filter(move |it| !is_replaced(it)).chain(exceptions);
    documents.map(Document::value).chain(definitions.values())
}

/// The Module document that names the file `policies`, and the other files that it names.
fn around(module: &Module, name: &str, policies: &str) -> (Value, Files) {
    let mut files = Files::new();
    // Each backend has Pods of its own. Only a Pepr module's uuid is needed, to import its store.
    let mut backends = Vec::new();
    for name in module.spec.backends.iter().map(|backend| &backend.name) {
        let Some(package) = module.pepr.get(name) else {
            backends.push(json!({"name": name, "address": format!("https://{name}")}));
            continue;
        };
        let (folder, content) = (format!("pepr/{name}"), json!({"pepr": {"uuid": package.uuid}}));
        files.insert(format!("{folder}/{PEPR_PACKAGE}"), text::escaped(&content).into());
        backends.push(json!({"name": name, "pepr": folder}));
    }

    let mut spec = spec_of(module);
    spec.retain(|key, _| !BUILD_ONLY.contains(&key.as_str()));
    spec.insert("policies".into(), json!([policies]));
    spec.insert("backends".into(), backends.into());
    spec.insert("webhookTimeout".into(), module.spec.webhook_timeout.into());
    let document = json!({"apiVersion": API_VERSION, "kind": "Module", "metadata": {"name": name}, "spec": spec});
    (document, files)
}

fn spec_of(module: &Module) -> Map<String, Value> {
    let spec = match (&module.source, &module.settings) {
        (Some(document), _) => document.value()["spec"].clone(),
        (None, Some(settings)) => spec_with(settings),
        (None, None) => Value::Null,
    };
    spec.as_object().cloned().unwrap_or_default()
}

/// A Pepr module's settings. Its lists may hold what a Module's may not, and what has no effect.
fn spec_with(settings: &Settings) -> Value {
    let is_name = |name: &&String| check_name(name).is_ok();
    let ignoring = |globs: &[String]| {
        let usable: Vec<_> = globs.iter().filter(|glob| is_namespace_glob(glob)).collect();
        json!({"alwaysIgnore": {"namespaces": usable}})
    };
    let webhooks = (settings.failure_policies.iter())
        .filter(|(namespace, _)| is_name(namespace) && !settings.ignores(namespace))
        .map(|(namespace, policy)| {
            let policy = if *policy == FailurePolicy::Fail { "Fail" } else { "Ignore" };
            json!({"namespace": namespace, "failurePolicy": policy})
        });
    json!({
        "onError": match settings.on_error {
            OnError::Reject => "reject",
            OnError::Audit => "audit",
            OnError::Ignore => "ignore",
        },
        "admission": ignoring(&settings.ignored_namespaces),
        "watch": ignoring(&settings.watch_ignored_namespaces),
        "additionalWebhooks": webhooks.collect::<Vec<_>>(),
    })
}
