//! What the API server refuses in an apply configuration.

use std::collections::HashSet;

use serde_json::Value;

use super::{ApplyError, key_of};
use crate::{JsonType, ListMerge, Shape};

/// Finds a field that the schema lacks, or a value of the wrong type. The error starts with its
/// path below `value`, such as `.spec.containers[0].image`.
pub fn check_fields(value: &Value, shape: Shape<'_>) -> Result<(), String> {
    if let Some(wanted) = shape.json_type().refuses(value) {
        return Err(format!(": expected {wanted}"));
    }
    match value {
        Value::Object(fields) => fields.iter().try_for_each(|(name, field)| {
            if shape.is_closed() && !shape.declares(name) {
                return Err(format!(".{name}: field not declared in schema"));
            }
            check_fields(field, shape.field(name)).map_err(|fault| format!(".{name}{fault}"))
        }),
        Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
            check_fields(item, shape.item()).map_err(|fault| format!("[{index}]{fault}"))
        }),
        _ => Ok(()),
    }
}

pub(super) fn configuration(value: &Value, shape: Shape<'_>) -> Result<(), ApplyError> {
    check_fields(value, shape).map_err(ApplyError::Mistyped)?;
    let mut walk = Walk { path: String::new(), atomic: Vec::new(), has_schema: shape.is_known() };
    walk.visit(value, shape, true)?;
    if walk.atomic.is_empty() { Ok(()) } else { Err(ApplyError::Atomic(walk.atomic)) }
}

struct Walk {
    path: String,
    atomic: Vec<String>,
    has_schema: bool,
}

impl Walk {
    /// The API server looks for atomic places only along `declared` fields, not in a map's values.
    fn visit(&mut self, value: &Value, shape: Shape<'_>, declared: bool) -> Result<(), ApplyError> {
        if declared && shape.is_atomic() {
            self.atomic.push(self.path.clone());
        }
        let parent = self.path.len();
        match value {
            Value::Null => {
                let fault = "expected a value, not null; only a JSON patch can remove a field";
                return Err(ApplyError::Mistyped(format!("{}: {fault}", self.path)));
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.path.extend([".", name]);
                    let declared = declared && (shape.declares(name) || !shape.is_known());
                    self.visit(field, shape.field(name), declared)?;
                    self.path.truncate(parent);
                }
            }
            Value::Array(_) if !self.has_schema && shape.json_type() == JsonType::Any => {
                return Err(ApplyError::UnknownList(self.path.clone()));
            }
            Value::Array(items) => {
                self.check_keys(items, shape)?;
                for (index, item) in items.iter().enumerate() {
                    self.path.push_str(&format!("[{index}]"));
                    self.visit(item, shape.item(), declared)?;
                    self.path.truncate(parent);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn check_keys(&self, items: &[Value], shape: Shape<'_>) -> Result<(), ApplyError> {
        if shape.list_merge() == ListMerge::Atomic {
            return Ok(());
        }
        let mut seen = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            let fault = match key_of(item, shape).map(|key| seen.insert(key)) {
                Some(true) => continue,
                Some(false) => "duplicate entries for its key",
                None => "associative list with keys has an element that omits all key fields",
            };
            return Err(ApplyError::Mistyped(format!("{}: element {index}: {fault}", self.path)));
        }
        Ok(())
    }
}
