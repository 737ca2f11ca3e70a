//! What a CustomResourceDefinition does to its objects: pruning, defaults and status.

use serde_json::Value;

use crate::decode;
use crate::json::{items, members, split_version, text};

const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
const EMBEDS: &str = "x-kubernetes-embedded-resource";

/// One served version of a custom kind.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    spec: &'a Value,
    version: &'a Value,
}

impl<'a> Version<'a> {
    pub fn of(definition: &'a Value, api_version: &str) -> Option<Self> {
        let (spec, name) = (&definition["spec"], split_version(api_version).1);
        let is_it = |it: &&Value| it["name"] == name && it["served"] != false;
        Some(Self { spec, version: items(&spec["versions"]).iter().find(is_it)? })
    }

    fn schema(self) -> &'a Value {
        &self.version["schema"]["openAPIV3Schema"]
    }

    pub fn has_status(self) -> bool {
        self.version["subresources"]["status"].is_object()
    }

    pub fn converts_by_webhook(self) -> bool {
        text(&self.spec["conversion"]["strategy"]) == "Webhook"
    }

    /// Drops the fields that the schema lacks, and the nulls that it does not allow. Returns the
    /// paths of the former.
    pub fn prune(self, object: &mut Value) -> Vec<String> {
        let mut pruner = Pruner::default();
        if self.schema().is_object() && self.spec["preserveUnknownFields"] != true {
            pruner.visit(object, self.schema(), false);
        }
        pruner.unknown.sort();
        pruner.unknown
    }

    pub fn fill_defaults(self, object: &mut Value) {
        fill_defaults(object, self.schema());
    }
}

fn schema_of<'s>(schema: &'s Value, field: &str) -> Option<&'s Value> {
    schema["properties"].get(field).or(schema.get("additionalProperties"))
}

#[derive(Default)]
struct Pruner {
    path: String,
    unknown: Vec<String>,
}

impl Pruner {
    /// The items of a list that preserves unknown fields do so too.
    fn visit(&mut self, value: &mut Value, schema: &Value, in_preserving_list: bool) {
        let (preserves, parent) =
            (in_preserving_list || schema[PRESERVES] == true, self.path.len());
        let is_resource = parent == 0 || schema[EMBEDS] == true;
        if is_resource {
            decode::metadata(value);
        }
        match value {
            Value::Object(fields) => fields.retain(|name, field| {
                if is_resource && matches!(&**name, "apiVersion" | "kind" | "metadata") {
                    return true;
                }
                self.path.extend([if parent == 0 { "" } else { "." }, name]);
                let stays = self.keeps(field, schema_of(schema, name), preserves);
                self.path.truncate(parent);
                stays
            }),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.path.push_str(&format!("[{index}]"));
                    self.visit(item, &schema["items"], preserves);
                    self.path.truncate(parent);
                }
            }
            _ => {}
        }
    }

    fn keeps(&mut self, field: &mut Value, schema: Option<&Value>, preserves: bool) -> bool {
        let Some(schema) = schema else {
            self.unknown.extend((!preserves).then(|| self.path.clone()));
            return preserves;
        };
        self.visit(field, schema, false);
        !(schema.is_object() && lacks_value(field, schema) && schema["default"].is_null())
    }
}

fn lacks_value(value: &Value, schema: &Value) -> bool {
    value.is_null() && schema["nullable"] != true
}

fn fill_defaults(value: &mut Value, schema: &Value) {
    if lacks_value(value, schema) {
        value.clone_from(&schema["default"]);
    }
    match value {
        Value::Object(fields) => {
            for (name, property) in members(&schema["properties"]) {
                if !property["default"].is_null() {
                    fields.entry(name).or_insert_with(|| property["default"].clone());
                }
            }
            for (name, field) in fields {
                schema_of(schema, name).into_iter().for_each(|it| fill_defaults(field, it));
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|it| fill_defaults(it, &schema["items"])),
        _ => {}
    }
}
