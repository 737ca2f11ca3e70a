//! Tells Kubernetes objects from the other YAML and JSON that folders hold.

use std::path::Path;

use serde_json::Value;

use crate::typed::nearest;
use crate::{Document, FieldPath, Problem, Problems};

/// Files that configure other tools, whatever they hold.
const TOOL_FILES: [&str; 6] =
    ["chart", "values", "kustomization", "package", "package-lock", "tsconfig"];

/// Keeps the documents of one file that are Kubernetes objects.
///
/// Others are errors, unless the file was found `in_folder` and nothing in it resembles an object:
/// then it is skipped with a note.
pub fn keep_objects(
    documents: Vec<Document>,
    in_folder: bool,
    problems: &mut Problems,
) -> Vec<Document> {
    let Some(first) = documents.first() else { return documents };
    if in_folder && !documents.iter().any(resembles_object) {
        problems.push(
            Problem::in_file(first.file_name(), "skipped: it holds no Kubernetes object").as_note(),
        );
        return Vec::new();
    }
    let mut objects = Vec::with_capacity(documents.len());
    for document in documents {
        match ["apiVersion", "kind"].into_iter().find_map(|field| lack(&document, field)) {
            Some(problem) => problems.push(problem),
            None => objects.push(document),
        }
    }
    objects
}

fn resembles_object(document: &Document) -> bool {
    let Some(fields) = document.value().as_object() else {
        return document.value().as_array().is_some_and(|items| {
            items.iter().any(|item| item.get("apiVersion").is_some() && item.get("kind").is_some())
        });
    };
    if let (Some(version), Some(_)) = (document.api_version(), document.kind()) {
        return !version.starts_with("kustomize.config.k8s.io/");
    }
    if is_tool_file(Path::new(document.file_name())) {
        return false;
    }
    let has = |field: &str| fields.keys().any(|key| nearest(key, [field]).is_some());
    let signs =
        [has("apiVersion"), has("kind"), document.name().is_some(), fields.contains_key("spec")];
    let names_group = document.api_version().is_some_and(|version| version.contains('/'));
    names_group || signs.into_iter().filter(|sign| *sign).count() >= 2
}

pub(crate) fn is_tool_file(path: &Path) -> bool {
    path.file_stem()
        .is_some_and(|stem| TOOL_FILES.iter().any(|known| stem.eq_ignore_ascii_case(known)))
}

/// Why `field` does not identify the document, if it does not.
fn lack(document: &Document, field: &str) -> Option<Problem> {
    let root = FieldPath::root();
    let Some(fields) = document.value().as_object() else {
        let problem = document.problem(
            &root,
            "this is not a Kubernetes object, which is a mapping with `apiVersion` and `kind`",
        );
        let help = "separate objects with `---`, or put them in the `items` of a List";
        return Some(if document.value().is_array() { problem.with_help(help) } else { problem });
    };
    match fields.get(field) {
        Some(Value::String(text)) if !text.is_empty() => None,
        Some(_) => Some(
            document
                .problem(&root.key(field), format!("`{field}` must be a string that is not empty")),
        ),
        None => Some(match fields.keys().find(|key| nearest(key, [field]).is_some()) {
            Some(key) => document
                .problem_at_key(&root.key(key), format!("unknown field `{key}`"))
                .with_help(format!("did you mean `{field}`?")),
            None => document
                .problem(&root, format!("`{field}` is missing"))
                .with_help("every Kubernetes object has `apiVersion` and `kind`"),
        }),
    }
}
