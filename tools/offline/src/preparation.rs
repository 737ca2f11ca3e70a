//! One request's objects on their way through the API server.

use std::rc::Rc;

use json_patch::Patch;
use postern_apiserver::{ApiServer, Forbidden, Unconverted, Write, rebase};
use postern_core::{Review, generated_name};
use serde_json::{Map, Value, json};

use super::diff::is_secret;
use super::envelope::text;
use super::request::{Request, Treatment};

/// The request as it is at some point of its admission.
pub struct Preparation<'a> {
    server: Rc<ApiServer>,
    request: &'a Request,
    /// The request's fields, whose `object` is still as it was sent.
    fields: Map<String, Value>,
    /// As the next webhook gets it.
    pub object: Value,
    /// The input with the mutations so far, and with nothing that the API server has added.
    pub shown: Value,
    is_patched: bool,
}

impl<'a> Preparation<'a> {
    /// Decodes the objects. Also gives the API server's warnings about what it has pruned.
    pub fn new(request: &'a Request, server: Rc<ApiServer>) -> (Self, Vec<String>) {
        let (mut fields, mut object) = (request.fields().clone(), request.object().clone());
        let mut pruned = Vec::new();
        if request.treatment == Treatment::Full {
            pruned = server.decode(&mut object);
            let user = request.field("userInfo");
            if let Some(old) = fields.get_mut("oldObject").filter(|old| !old.is_null()) {
                let stored = server.stored(old, user);
                // Between two manifests, an update is what `kubectl apply` would make of them.
                if old["metadata"].get("uid").is_none() && !object.is_null() {
                    server.decode(old);
                    object = rebase(&stored, old, &object);
                }
                *old = stored;
            }
        }
        let shown = request.written.clone();
        let warnings = pruned.iter().map(|path| format!("unknown field {path:?}")).collect();
        (Self { server, request, fields, object, shown, is_patched: false }, warnings)
    }

    /// Runs the default admission plugins, and says whether they changed the object.
    pub fn run_plugins(&mut self) -> Result<bool, Forbidden> {
        let mut object = self.object.clone();
        if let Some(write) = self.write() {
            self.server.admit(&mut object, &write)?;
        }
        Ok(std::mem::replace(&mut self.object, object) != self.object)
    }

    /// Takes in the patch of a mutator that got the object in `version`.
    pub fn patch(&mut self, patch: &Patch, version: Option<&str>) -> Result<(), String> {
        let own = text(self.object.get("apiVersion"));
        let mut patched = self.converted(&self.object, version);
        // What a trip through another version changes by itself is no mutation.
        let before = self.converted(&patched, version.and(own));
        json_patch::patch(&mut patched, patch)
            .map_err(|error| format!("the mutations do not apply: {error}"))?;
        let mut patched = self.converted(&patched, version.and(own));
        self.shown = rebase(&self.shown, &before, &patched);
        // `stringData` would override the change, so such a Secret is shown as it is stored.
        if is_secret(&patched)
            && before.get("data") != patched.get("data")
            && let Some(fields) = self.shown.as_object_mut()
        {
            for key in ["data", "stringData"] {
                match patched.get(key) {
                    Some(value) => fields.insert(key.to_owned(), value.clone()),
                    None => fields.shift_remove(key),
                };
            }
        }
        match self.request.treatment {
            Treatment::Full => self.server.decode_patched(&mut patched),
            Treatment::Captured => patched = self.server.decode_changes(&before, &patched),
            Treatment::AsWritten => {}
        }
        (self.object, self.is_patched) = (patched, true);
        Ok(())
    }

    /// Makes the mutated object into what validators get.
    pub fn finish_mutation(&mut self) {
        let mut object = self.object.take();
        if self.request.generates_name
            && let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut)
            && text(metadata.get("name")).is_none()
            && let Some(prefix) = text(metadata.get("generateName"))
        {
            let name = generated_name(prefix);
            self.fields.insert("name".to_owned(), name.clone().into());
            metadata.insert("name".to_owned(), name.into());
        }
        if let Some(write) = self.write() {
            self.server.prepare(&mut object, &write);
        }
        self.object = object;
    }

    /// Whether the API server could send a webhook this request in `version`.
    pub fn check_conversion(&self, version: &str) -> Result<(), Unconverted> {
        let old = self.fields.get("oldObject").filter(|_| self.object.is_null());
        match self.request.treatment {
            Treatment::Full if self.is_scale() => Ok(()),
            Treatment::Full => self.server.convert(old.unwrap_or(&self.object), version).map(drop),
            _ => Err(Unconverted::UnknownVersion),
        }
    }

    /// The review for a webhook that takes the request in `version`, or else as it was sent.
    pub fn review(&self, version: Option<&str>) -> Value {
        let mut request = self.fields.clone();
        request.insert("object".to_owned(), self.converted(&self.object, version));
        if let Some(api_version) = version {
            let (group, name) = api_version.split_once('/').unwrap_or(("", api_version));
            for (field, value) in &mut request {
                match field.as_str() {
                    "oldObject" => *value = self.converted(value, version),
                    "kind" if self.is_scale() => {}
                    "kind" | "resource" => {
                        json_patch::merge(value, &json!({"group": group, "version": name}));
                    }
                    _ => {}
                }
            }
        }
        Review::envelope(request.into())
    }

    /// A Scale has one version, whatever that of its parent.
    fn is_scale(&self) -> bool {
        self.request.field("subResource") == "scale"
    }

    fn converted(&self, object: &Value, version: Option<&str>) -> Value {
        let converted = version.and_then(|version| self.server.convert(object, version).ok());
        converted.unwrap_or_else(|| object.clone())
    }

    /// `None` where the API server has nothing to do.
    fn write(&self) -> Option<Write<'_>> {
        let request = self.request;
        let writes = matches!(request.field("operation").as_str(), Some("CREATE" | "UPDATE"));
        let is_update = request.field("operation") == "UPDATE";
        // An update whose stored object is not known is taken as it comes.
        let old = self.fields.get("oldObject").filter(|old| !old.is_null());
        (request.treatment == Treatment::Full && writes && is_update == old.is_some()).then(|| {
            Write {
                old,
                subresource: request.field("subResource").as_str().unwrap_or_default(),
                user: request.field("userInfo"),
                unpatched: (!self.is_patched).then(|| request.object()),
            }
        })
    }
}
