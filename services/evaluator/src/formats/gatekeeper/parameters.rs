//! Defaults and checks a constraint's `parameters` by its template's OpenAPI schema.

use postern_re2::Regex;
use postern_source::{Document, FieldPath, Problem, Problems, nearest};
use serde_json::Value;

pub(super) struct Schema {
    /// `null` if the template has none.
    root: Value,
    /// A legacy schema takes fields that it does not name.
    is_legacy: bool,
}

impl Schema {
    pub(super) fn new(root: Option<Value>, is_legacy: bool) -> Self {
        Self { root: root.unwrap_or_default(), is_legacy }
    }

    /// The parameters as a cluster would store them.
    pub(super) fn complete(
        &self,
        given: Option<Value>,
        document: &Document,
        at: &FieldPath,
        problems: &mut Problems,
    ) -> Option<Value> {
        let mut parameters = given.or_else(|| self.root.get("default").cloned())?;
        if self.root.is_null() && !self.is_legacy {
            // gator passes them on. Dropping them would turn most templates off.
            if parameters.as_object().is_none_or(|it| !it.is_empty()) {
                let message = "the template has no schema, so these parameters are not checked";
                let help = "add `openAPIV3Schema`: without it, a cluster refuses or drops them";
                problems.push(document.problem_at_key(at, message).with_help(help).as_warning());
            }
            return Some(parameters);
        }
        apply_defaults(&mut parameters, &self.root);
        let mut checker = Checker { document, is_open: self.is_legacy, found: Vec::new() };
        checker.check(&parameters, &self.root, at);
        problems.extend(checker.found);
        Some(parameters)
    }
}

fn member_schema<'s>(schema: &'s Value, key: &str) -> Option<&'s Value> {
    schema["properties"].get(key).or(schema.get("additionalProperties").filter(|it| **it != false))
}

/// As the API server does, which also drops a `null` that the schema does not allow.
fn apply_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(members) => {
            members.retain(|key, it| {
                !it.is_null() || member_schema(schema, key).is_none_or(|it| it["nullable"] == true)
            });
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default") {
                    members.entry(key).or_insert_with(|| default.clone());
                }
            }
            for (key, member) in members {
                apply_defaults(member, member_schema(schema, key).unwrap_or(&Value::Null));
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|it| apply_defaults(it, &schema["items"])),
        _ => {}
    }
}

struct Checker<'a> {
    document: &'a Document,
    /// Unknown fields are allowed everywhere.
    is_open: bool,
    found: Vec<Problem>,
}

impl Checker<'_> {
    fn check(&mut self, value: &Value, schema: &Value, at: &FieldPath) {
        if value.is_null() && schema["nullable"] == true {
            return;
        }
        if let Some(wanted) = self.unmet(value, schema, at) {
            self.found.push(
                self.document.problem(at, format!("the template's schema wants {wanted} here")),
            );
        }
        let is_open = self.is_open || schema["x-kubernetes-preserve-unknown-fields"] == true;
        for (key, member) in value.as_object().into_iter().flatten() {
            match member_schema(schema, key) {
                Some(inner) => self.check(member, inner, &at.key(key)),
                None if is_open => {}
                None => {
                    let known = schema["properties"]
                        .as_object()
                        .into_iter()
                        .flat_map(|it| it.keys().map(String::as_str));
                    let help = nearest(key, known)
                        .map_or("the template's schema does not have it".into(), |it| {
                            format!("did you mean `{it}`?")
                        });
                    self.found.push(
                        self.document
                            .problem_at_key(&at.key(key), format!("unknown parameter `{key}`"))
                            .with_help(help),
                    );
                }
            }
        }
        if let Some((items, inner)) = value.as_array().zip(schema.get("items")) {
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| self.check(item, inner, &at.index(index)));
        }
    }

    /// The first demand of the schema itself that the value does not meet.
    fn unmet(&self, value: &Value, schema: &Value, at: &FieldPath) -> Option<String> {
        let fits = |inner: &&Value| {
            let mut checker = Checker { document: self.document, is_open: true, found: Vec::new() };
            checker.check(value, inner, at);
            checker.found.is_empty()
        };
        let number = value.as_f64();
        let is_integer = number.is_some_and(|it| it.fract() == 0.0);
        let (size, unit) = match value {
            Value::String(text) => (text.chars().count(), "Length"),
            Value::Array(items) => (items.len(), "Items"),
            Value::Object(members) => (members.len(), "Properties"),
            _ => (0, "nothing"),
        };
        let holds = |keyword: &str, demand: &Value| {
            let (list, bound) =
                (demand.as_array().map_or(&[][..], Vec::as_slice), number.zip(demand.as_f64()));
            match keyword {
                "type" => match demand.as_str().unwrap_or_default() {
                    "object" => value.is_object(),
                    "array" => value.is_array(),
                    "string" => value.is_string(),
                    "boolean" => value.is_boolean(),
                    "number" => value.is_number(),
                    "integer" => is_integer,
                    _ => true,
                },
                "x-kubernetes-int-or-string" => *demand != true || is_integer || value.is_string(),
                "enum" => list.contains(value),
                "required" => {
                    !value.is_object()
                        || list.iter().filter_map(Value::as_str).all(|it| value.get(it).is_some())
                }
                "pattern" => value
                    .as_str()
                    .zip(demand.as_str())
                    .is_none_or(|(text, it)| Regex::new(it).is_ok_and(|it| it.is_match(text))),
                "minimum" => bound.is_none_or(|(it, least)| {
                    it > least || (it == least && schema["exclusiveMinimum"] != true)
                }),
                "maximum" => bound.is_none_or(|(it, most)| {
                    it < most || (it == most && schema["exclusiveMaximum"] != true)
                }),
                "multipleOf" => {
                    bound.is_none_or(|(it, step)| (it / step - (it / step).round()).abs() < 1e-9)
                }
                "allOf" => list.iter().all(|it| fits(&it)),
                "anyOf" => list.iter().any(|it| fits(&it)),
                "oneOf" => list.iter().filter(fits).count() == 1,
                "not" => !fits(&demand),
                _ => match (keyword.strip_suffix(unit), demand.as_u64()) {
                    (Some("min"), Some(least)) => size as u64 >= least,
                    (Some("max"), Some(most)) => size as u64 <= most,
                    _ => true,
                },
            }
        };
        let (keyword, demand) =
            schema.as_object()?.iter().find(|(keyword, demand)| !holds(keyword, demand))?;
        Some(format!("`{keyword}: {demand}`"))
    }
}
