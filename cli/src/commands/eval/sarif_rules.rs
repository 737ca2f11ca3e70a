//! A module's rules, as SARIF describes them.

use std::sync::Arc;

use indexmap::IndexMap;
use postern_core::{Binding, Capability, Catalog, Mode, Severity};
use serde_json::{Value, json};

use super::sarif::plain_text;

/// Each rule of admission by its id, in declared order.
pub fn describe(catalogs: &[Arc<Catalog>]) -> IndexMap<String, Value> {
    let mut rules = IndexMap::new();
    for capability in catalogs.iter().flat_map(|catalog| &catalog.description().capabilities) {
        for binding in capability.bindings.iter().filter(|it| it.action.phase().is_some()) {
            rules.insert(capability.id_of(binding), descriptor(capability, binding));
        }
    }
    rules
}

fn descriptor(capability: &Capability, binding: &Binding) -> Value {
    let id = capability.id_of(binding);
    let texts = [&binding.description, &capability.description].map(|text| text.trim());
    let text = texts.into_iter().find(|text| !text.is_empty()).unwrap_or(&id);
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let first_sentence = text.split_inclusive(". ").next().unwrap_or_default().trim_end();
    let level = match binding.mode {
        Mode::Enforce => "error",
        Mode::Warn => "warning",
        Mode::Audit => "note",
    };
    let mut properties = json!({});
    let mut tags = Vec::new();
    if !binding.category.is_empty() {
        properties["category"] = binding.category.as_str().into();
        tags.push(binding.category.as_str());
    }
    if let Some(severity) = binding.severity {
        properties["severity"] = severity.as_str().into();
    }
    if let Some(score) = binding.severity.and_then(score) {
        properties["security-severity"] = score.into();
        tags.push("security");
    }
    tags.dedup();
    properties["tags"] = tags.into();
    json!({
        "id": id,
        "name": binding.name,
        "shortDescription": plain_text(first_sentence),
        "fullDescription": plain_text(&text),
        "help": plain_text(&text),
        "defaultConfiguration": {"level": level},
        "properties": properties,
    })
}

/// Code scanning reads a severity from a score on the scale of CVSS.
fn score(severity: Severity) -> Option<&'static str> {
    match severity {
        Severity::Info => None,
        Severity::Low => Some("2.0"),
        Severity::Medium => Some("5.5"),
        Severity::High => Some("8.0"),
        Severity::Critical => Some("9.5"),
    }
}
