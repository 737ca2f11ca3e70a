//! Reads manifests from files, folders and standard input.

use std::path::{Path, PathBuf};

use postern_source::{Document, Limits, Problem, Problems, keep_objects, read_path, read_stream};
use serde_json::Value;

/// The name that standard input goes by.
pub(crate) const STDIN: &str = "-";

pub(crate) fn check_stdin<'p>(paths: impl Iterator<Item = &'p PathBuf>) -> Option<Problem> {
    (paths.filter(|path| *path == Path::new(STDIN)).count() > 1).then(|| {
        Problem::general("standard input can be read only once").with_help("give `-` once")
    })
}

pub(crate) fn read_all(
    paths: &[PathBuf],
    limits: &Limits,
    problems: &mut Problems,
) -> Vec<Document> {
    let read = |path: &PathBuf| {
        if path == Path::new(STDIN) {
            keep_objects(read_stream(STDIN, std::io::stdin(), limits, problems), false, problems)
        } else {
            read_path(path, limits, problems)
        }
    };
    paths.iter().flat_map(read).collect()
}

pub(super) fn is_namespace(object: &Value) -> bool {
    object["apiVersion"] == "v1" && object["kind"] == "Namespace"
}
