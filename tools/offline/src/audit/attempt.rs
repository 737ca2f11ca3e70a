//! Works out what admission was asked, from an event and from what is known of its object.

use postern_core::{GroupVersion, Operation, ReviewBuilder};
use postern_schema::Kinds;
use serde_json::{Map, Value, json};

use super::{Event, ObjectRef, connection, patch};
use crate::comparison::Gap;

/// One admission request.
pub(crate) struct Attempt {
    pub(crate) operation: Operation,
    /// Its object and its old object. There are several pairs where the log leaves them open.
    pub(crate) readings: Vec<(Value, Value)>,
    /// What the log lacks, for the case that the readings get different answers.
    pub(crate) doubt: Option<Gap>,
}

/// The requests of an event: one, or one for each object of a collection that is deleted. `stored`
/// is its object before it, and `applied` what its field manager had last applied.
pub(crate) fn attempts(
    event: &Event<'_>,
    stored: Option<&Value>,
    applied: Option<&Value>,
    kinds: &Kinds,
) -> Result<Vec<Attempt>, Gap> {
    let (target, operation) =
        event.object_ref.as_ref().zip(event.operation()).ok_or(Gap::NoEvent)?;
    if event.has_failed_early(target, operation) {
        return Err(Gap::FailedEarly);
    }
    let response = event.response();
    if operation == Operation::Connect {
        let options = connection::options(event, target, kinds).ok_or(Gap::NoBody)?;
        return Ok(vec![Attempt::certain(operation, options, Value::Null)]);
    }
    if operation == Operation::Delete {
        return deletions(event, stored, response);
    }
    let mut body = event.body().ok_or(Gap::NoBody)?;
    let scale = stored.filter(|_| target.subresource == "scale").map(|it| scale_of(it, kinds));
    let old = scale.as_ref().or(stored.filter(|it| precedes(it, response.as_ref(), target)));
    // Without an answer, only the object's absence from the log suggests that an apply creates it.
    let may_create = event.applier().is_some() && stored.is_none() && !event.has_succeeded();
    let is_whole = target.subresource.is_empty();
    if operation == Operation::Create || is_whole && (event.code() == 201 || may_create) {
        note_managers(&mut body, response.as_ref());
        return Ok(vec![Attempt::certain(Operation::Create, body, Value::Null)]);
    }
    let mut objects = match event.verb.as_str() {
        "patch" => patched(event, &body, old, applied, response.as_ref(), kinds)?,
        _ => vec![body],
    };
    objects.iter_mut().for_each(|object| note_managers(object, response.as_ref()));
    Ok(vec![Attempt::update(objects, old)])
}

impl Attempt {
    fn certain(operation: Operation, object: Value, old: Value) -> Self {
        Self { operation, readings: vec![(object, old)], doubt: None }
    }

    /// An unknown old object lies between two extremes: nothing has changed, or everything.
    fn update(objects: Vec<Value>, old: Option<&Value>) -> Self {
        let (operation, is_open) = (Operation::Update, objects.len() > 1);
        let Some(old) = old else {
            let extremes = |it: Value| [(it.clone(), it.clone()), (it.clone(), identity_of(&it))];
            let readings = objects.into_iter().flat_map(extremes).collect();
            return Self { operation, readings, doubt: Some(Gap::NoOldObject) };
        };
        let readings = objects.into_iter().map(|object| (object, old.clone())).collect();
        Self { operation, readings, doubt: is_open.then_some(Gap::UnclearPatch) }
    }

    /// The AdmissionRequest of one reading. Without a `uid`, it gets what the API server adds.
    pub(crate) fn request(
        &self,
        (object, old): &(Value, Value),
        event: &Event<'_>,
        target: &ObjectRef,
        kinds: &Kinds,
    ) -> Map<String, Value> {
        let sent = if object.is_null() { old } else { object };
        let text = |field: &str| sent.get(field).and_then(Value::as_str).unwrap_or_default();
        let (group, version) = (target.api_group.as_str(), target.api_version.as_str());
        let kind = GroupVersion::of(text("apiVersion"), text("kind"));
        let resource = GroupVersion { group, version, name: &target.resource };
        let mut request = ReviewBuilder::new("replayed", self.operation, kind, resource)
            .named(&target.namespace, &target.name)
            .subresource(&target.subresource)
            .unconverted()
            .dry_run(event.is_dry_run())
            .with_options()
            .object(object.clone())
            .old_object(old.clone())
            .into_request();
        request["userInfo"] = event.user_info();
        if self.operation.writes() {
            for name in ["fieldManager", "fieldValidation"] {
                event
                    .parameter(name)
                    .into_iter()
                    .for_each(|it| request["options"][name] = it.into());
            }
        } else if let Some(Value::Object(given)) = event.body() {
            let given = given.into_iter().filter(|(name, _)| name != "apiVersion");
            given.for_each(|(name, value)| request["options"][&name] = value);
        }
        let Value::Object(mut request) = request else { return Map::new() };
        // Of a kind that is not known, only the log tells that it has no namespace.
        if !target.namespace.is_empty() || kinds.by_resource(group, resource.name).next().is_some()
        {
            request.shift_remove("uid");
        }
        request
    }
}

impl Event<'_> {
    /// The field manager and its configuration, if this is a server-side apply.
    pub(crate) fn applier(&self) -> Option<(String, Value)> {
        let manager = self.parameter("fieldManager").filter(|_| self.verb == "patch")?;
        let body =
            self.body().filter(|it| it["apiVersion"].is_string() && it["kind"].is_string())?;
        (manager != "kubectl-patch").then_some((manager, body))
    }
}

fn patched(
    event: &Event<'_>,
    body: &Value,
    old: Option<&Value>,
    applied: Option<&Value>,
    response: Option<&Value>,
    kinds: &Kinds,
) -> Result<Vec<Value>, Gap> {
    let known = old.or(response).ok_or(Gap::NoOldObject)?;
    let text = |field: &str| known.get(field).and_then(Value::as_str).unwrap_or_default();
    let GroupVersion { group, version, name } = GroupVersion::of(text("apiVersion"), text("kind"));
    let shape = kinds.shape(group, version, name);
    let is_builtin = Kinds::builtin().get(group, version, name).is_some();
    let is_apply = event.applier().is_some();
    let from_old = |old: &Value| match is_apply {
        true => {
            let mut object = old.clone();
            applied
                .into_iter()
                .for_each(|before| patch::withdraw(&mut object, before, body, shape));
            patch::merge(&mut object, body, shape);
            vec![object]
        }
        false => patch::results(old, body, shape, is_builtin),
    };
    let Some(response) = response else {
        return Some(from_old(known)).filter(|it| !it.is_empty()).ok_or(Gap::UnclearPatch);
    };
    // The answer is the surest result, but it also holds what webhooks did to the object.
    if let Some(old) = old.filter(|_| event.was_mutated() && !is_apply)
        && let results = from_old(old)
        && results.len() == 1
    {
        return Ok(results);
    }
    let mut object = response.clone();
    if body.is_object() && event.was_mutated() {
        patch::merge(&mut object, body, shape);
    }
    Ok(vec![object])
}

fn deletions(
    event: &Event<'_>,
    stored: Option<&Value>,
    response: Option<Value>,
) -> Result<Vec<Attempt>, Gap> {
    let deletion = |old| Attempt::certain(Operation::Delete, Value::Null, old);
    if event.verb == "deletecollection" {
        let list = response.ok_or(Gap::NoOldObject)?;
        let kind = list["kind"].as_str().map(|kind| kind.strip_suffix("List").unwrap_or(kind));
        let typed = |item: &Value| {
            let mut object = json!({"apiVersion": list["apiVersion"], "kind": kind});
            json_patch::merge(&mut object, item);
            deletion(object)
        };
        return Ok(list["items"].as_array().into_iter().flatten().map(typed).collect());
    }
    let answered = response.map(|mut object| {
        let marks =
            json!({"metadata": {"deletionTimestamp": null, "deletionGracePeriodSeconds": null}});
        json_patch::merge(&mut object, &marks);
        object
    });
    Ok(vec![deletion(stored.cloned().or(answered).ok_or(Gap::NoOldObject)?)])
}

/// Whether `stored` can be the old object: it is of the same version, and not of a later write.
fn precedes(stored: &Value, response: Option<&Value>, target: &ObjectRef) -> bool {
    let revision = |it: &Value| it["metadata"]["resourceVersion"].as_str()?.parse::<u64>().ok();
    let version = GroupVersion::of(stored["apiVersion"].as_str().unwrap_or_default(), "").version;
    version == target.api_version
        && revision(stored).zip(response.and_then(revision)).is_none_or(|(old, new)| old <= new)
}

/// The API server notes who writes each field after it logs the request, and before admission.
fn note_managers(object: &mut Value, response: Option<&Value>) {
    let managers = response.and_then(|it| it.pointer("/metadata/managedFields"));
    if let Some((managers, Value::Object(metadata))) = managers.zip(object.get_mut("metadata")) {
        metadata.insert("managedFields".into(), managers.clone());
    }
}

fn identity_of(object: &Value) -> Value {
    let mut identity = json!({"apiVersion": object["apiVersion"], "kind": object["kind"]});
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        json_patch::merge(&mut identity, &json!({"metadata": {field: object["metadata"][field]}}));
    }
    identity
}

fn scale_of(parent: &Value, kinds: &Kinds) -> Value {
    let text = |field: &str| parent.get(field).and_then(Value::as_str).unwrap_or_default();
    let path = kinds.replicas_path(GroupVersion::of(text("apiVersion"), "").group, text("kind"));
    // A Scale leaves zero out.
    let replicas = path.iter().try_fold(parent, Value::get).filter(|it| **it != 0);
    let mut scale = identity_of(parent);
    let own = json!({
        "apiVersion": "autoscaling/v1",
        "kind": "Scale",
        "spec": {"replicas": replicas},
        "status": {"replicas": parent["status"]["replicas"].as_u64().unwrap_or(0)},
    });
    json_patch::merge(&mut scale, &own);
    scale
}
