//! Warns of `defaults` for a field that the API server fills before any mutation runs.

use postern_apiserver::{ApiServer, Write};
use postern_module::Selector;
use postern_schema::{Kinds, ListMerge, Shape, pod_template_path};
use postern_source::{Document, FieldPath, Problem};
use serde_json::{Value, json};

use super::removal::Removal;
use crate::formats::rules::spec::EditSpec;

/// The emptiest Job has it, but not one that sets `parallelism`.
const SOMETIMES_FILLED: &str = "completions";

/// What a step edits.
#[derive(Clone, Copy)]
pub(super) enum Level {
    Object,
    Pod,
    Container,
}

/// The warnings for the step that stands at `at`.
pub(super) fn check(
    step: &EditSpec,
    level: Level,
    selector: &Selector,
    document: &Document,
    at: &FieldPath,
) -> Vec<Problem> {
    let (Some(defaults), Some(kinds)) = (&step.defaults, &selector.kinds) else {
        return Vec::new();
    };
    let builtin = Kinds::builtin();
    let sample = |kind: &postern_schema::Kind| {
        let mut shape = builtin.shape(&kind.group, &kind.version, &kind.kind);
        let template = pod_template_path(&kind.group, &kind.kind);
        let mut sample = emptiest(&kind.api_version(), &kind.kind, template);
        if !matches!(level, Level::Object) {
            sample = template?.iter().fold(&sample, |it, key| &it[key]).clone();
            shape = builtin.shape("", "v1", "Pod");
        }
        if matches!(level, Level::Container) {
            sample = sample["spec"]["containers"][0].clone();
            shape = shape.field("spec").field("containers").item();
        }
        let removals = step.remove.iter().filter_map(|path| Removal::parse(path).ok());
        removals.for_each(|removal| removal.apply(&mut sample));
        Some((sample, shape))
    };
    let Some(samples) = kinds.iter().map(sample).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    let samples: Vec<_> = samples.iter().map(|(sample, shape)| (sample, *shape)).collect();
    let mut problems = Vec::new();
    visit(defaults, &samples, document, &at.key("defaults"), &mut problems);
    problems
}

/// What a mutator gets of an object that sets nothing but has one container.
fn emptiest(api_version: &str, kind: &str, template: Option<&[&str]>) -> Value {
    let pod = json!({"spec": {"containers": [{}]}});
    let nest = |path: &[&str]| path.iter().rev().fold(pod, |inner, key| json!({*key: inner}));
    let mut object = template.map_or_else(|| json!({}), nest);
    json_patch::merge(&mut object, &json!({"apiVersion": api_version, "kind": kind}));
    let server = ApiServer::default();
    server.decode(&mut object);
    let write = Write { old: None, subresource: "", user: &Value::Null, unpatched: None };
    // Only a class that the object names can make a plugin refuse it.
    _ = server.admit(&mut object, &write);
    object
}

fn visit(
    defaults: &serde_json::Map<String, Value>,
    samples: &[(&Value, Shape<'_>)],
    document: &Document,
    at: &FieldPath,
    problems: &mut Vec<Problem>,
) {
    for (key, wanted) in defaults.iter().filter(|(key, _)| *key != SOMETIMES_FILLED) {
        let inner: Vec<_> =
            samples.iter().map(|(it, shape)| (&it[key], shape.field(key))).collect();
        let is_filled = |(value, _): &(&Value, _)| !value.is_null() && **value != "";
        let Some((filled, shape)) = inner.first().filter(|_| inner.iter().all(is_filled)) else {
            continue;
        };
        let help = match (wanted, filled) {
            (Value::Object(wanted), _) => {
                visit(wanted, &inner, document, &at.key(key), problems);
                continue;
            }
            // Items that have keys are added to those that are there.
            _ if matches!(shape.list_merge(), ListMerge::Map(_)) => continue,
            (_, Value::Array(_)) => "move it to `merge`, which adds to the list".to_owned(),
            (_, Value::Object(_)) => continue,
            _ => format!(
                "move it to `merge`, which overwrites. To spare other values than the API server's, add a `condition` that `{key}` is {filled}"
            ),
        };
        let message = format!(
            "the API server fills `{key}` before any mutation runs, so this default never applies to what a client sends"
        );
        problems.push(document.problem_at_key(&at.key(key), message).with_help(help).as_warning());
    }
}
