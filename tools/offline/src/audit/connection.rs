//! The options of `exec` and its like, which the client sends in the query.

use postern_schema::Kinds;
use serde_json::{Value, json};

use super::{Event, ObjectRef};

/// The object that admission gets, unless the resource is not Kubernetes' own.
pub(super) fn options(event: &Event<'_>, target: &ObjectRef, kinds: &Kinds) -> Option<Value> {
    let mut parents = kinds.by_resource(&target.api_group, &target.resource);
    let kind = &parents.find_map(|it| it.subresource(&target.subresource))?.kind;
    let mut options = json!({"kind": kind, "apiVersion": "v1"});
    for stream in ["stdin", "stdout", "stderr", "tty"] {
        let is_on = |word: String| word != "0" && !word.eq_ignore_ascii_case("false");
        if event.parameter(stream).is_some_and(is_on) {
            options[stream] = true.into();
        }
    }
    if let Some(container) = event.parameter("container") {
        options["container"] = container.into();
    }
    let path = event.uri.split('?').next().unwrap_or_default();
    match target.subresource.as_str() {
        "exec" => options["command"] = event.parameters("command").into(),
        "proxy" => {
            let rest = path.split_once(&format!("/{}/proxy", target.name)).map(|(_, rest)| rest);
            rest.filter(|it| !it.is_empty()).into_iter().for_each(|it| options["path"] = it.into());
        }
        "portforward" => {
            let listed = event.parameters("ports").join(",");
            let ports: Vec<u16> = listed.split(',').filter_map(|it| it.parse().ok()).collect();
            if !ports.is_empty() {
                options["ports"] = ports.into();
            }
        }
        _ => {}
    }
    Some(options)
}
