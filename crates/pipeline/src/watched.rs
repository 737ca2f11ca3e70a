//! Admission's part in the watcher's bindings: it adds finalizers, and can foretell what is generated.

use std::sync::Arc;

use json_patch::Patch;
use postern_backend::{Selection, Task};
use postern_core::{Action, Catalog, Draft, Handled, Matcher, Operation, Paths};
use serde_json::{Value, json};

use crate::Request;
use crate::dispatch::{Admission, Member};

/// Gives the object the finalizer of each finalizing binding that it is for. No backend is called.
pub(crate) fn add_finalizers(admission: &Admission<'_>, members: &[Member], draft: &mut Draft<'_>) {
    let matcher = &admission.matcher;
    // A terminating object accepts no new finalizer, and a subresource cannot set one.
    if !matcher.subject.subresource.is_empty() || matcher.subject.is_deleting() {
        return;
    }
    let catalogs = members.iter().filter_map(|member| member.backend.catalog());
    let wanted: Vec<_> = catalogs.flat_map(|catalog| finalizers(matcher, &catalog)).collect();
    if wanted.is_empty() {
        return;
    }
    let mut paths = Paths::default();
    paths.add(["metadata", "finalizers"]);
    let mut names = draft
        .excerpt(&paths)
        .pointer("/metadata/finalizers")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    let before = names.len();
    for name in wanted.into_iter().map(Value::from) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if names.len() > before {
        let patch = json!([{"op": "add", "path": "/metadata/finalizers", "value": names}]);
        // It fails only on an object without metadata, which the API server goes on to refuse.
        let _ = serde_json::from_value::<Patch>(patch).map(|patch| draft.apply(&patch));
    }
}

fn finalizers(matcher: &Matcher<'_>, catalog: &Catalog) -> Vec<String> {
    let own = &catalog.description().settings;
    if !catalog.finalizes() || matcher.is_ignored_by(own) {
        return Vec::new();
    }
    let module = &matcher.settings.unwrap_or(own).module;
    let matches = matcher.select(catalog, |action| matches!(action, Action::Finalize { .. }));
    let bindings = matches.iter().filter(|it| it.exempted_by.is_none()).map(|it| &it.entry.binding);
    // A shared finalizer must come with its mark, so the backend's own mutation adds it.
    let unshared = bindings.filter(|binding| binding.handling.mark.is_none());
    unshared.filter_map(|binding| binding.action.finalizer(module)).collect()
}

/// What each generating binding would answer if the request's object were stored.
pub(crate) async fn foretell(
    request: &Request,
    matcher: &Matcher<'_>,
    members: &[Member],
    wanted: &(dyn Fn(&str) -> bool + Sync),
) -> Vec<(Arc<str>, Handled)> {
    let is_stored = request.review.operation().writes() && matcher.subject.subresource.is_empty();
    let Some(object) = request.review.object().filter(|_| is_stored) else { return Vec::new() };
    let mut answers = Vec::new();
    for Member { backend, .. } in members {
        let Some(catalog) = backend.catalog() else { continue };
        let mut matches = matcher.select(&catalog, |action| action.generates().is_some());
        matches.retain(|found| wanted(&found.entry.id));
        for found in matches {
            let id = found.entry.id.clone();
            if let Some(exception) = found.exempted_by {
                answers.push((id, Handled::Exempt(exception.to_string())));
                continue;
            }
            let binding = Selection {
                id: id.clone(),
                exceptions: found.conditional_exceptions,
                reinvoked: false,
            };
            let task = Task::Handle {
                binding,
                operation: Operation::Create,
                object: object.to_value().to_string().into(),
                old_object: None,
                failures: 0,
            };
            let answer = backend
                .deliver(request.deadline, request.trace.clone(), |_| Some(task.clone()))
                .await;
            answers.extend(
                answer
                    .unwrap_or_else(|error| Some(Handled::Failed(error.to_string())))
                    .map(|handled| (id, handled)),
            );
        }
    }
    answers
}
