//! From paths and bytes to documents.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::file::File;
use crate::objects::is_tool_file;
use crate::{Document, Limits, Problem, Problems, keep_objects, list_files, syntax};

/// The documents in `bytes`, whatever they hold. Empty ones are dropped and Lists are unpacked.
///
/// A document that does not parse is reported, and the others are still returned.
pub fn read_bytes(
    name: &str,
    bytes: &[u8],
    limits: &Limits,
    problems: &mut Problems,
) -> Vec<Document> {
    // Positions are kept in 32 bits, and decoding can triple the size.
    let limit = limits.file_bytes.min(1 << 30);
    if bytes.len() > limit {
        let problem =
            Problem::in_file(name, format!("the file is larger than the limit of {limit} bytes"));
        problems.push(problem.with_help("split it, or raise the limit"));
        return Vec::new();
    }
    let decoded = match syntax::decode(bytes) {
        Ok(decoded) => decoded,
        Err(reason) => {
            problems.push(Problem::in_file(name, reason).with_help("save it as UTF-8 text"));
            return Vec::new();
        }
    };
    let file = Arc::new(File::new(name, decoded.text));
    if let Some(at) = decoded.first_replaced {
        let message = "this byte is not UTF-8, so it is read as U+FFFD, as kubectl reads it";
        problems.push(
            Problem::at(&file, at..at + 3, message)
                .with_help("save the file as UTF-8")
                .as_warning(),
        );
    }
    syntax::parse(&file, limits, problems)
        .into_iter()
        .map(|node| Document::new(file.clone(), node))
        .collect()
}

/// Like [`read_bytes`], for standard input or any other stream.
pub fn read_stream(
    name: &str,
    stream: impl Read,
    limits: &Limits,
    problems: &mut Problems,
) -> Vec<Document> {
    let mut bytes = Vec::new();
    match stream.take((limits.file_bytes as u64).saturating_add(1)).read_to_end(&mut bytes) {
        Ok(_) => read_bytes(name, &bytes, limits, problems),
        Err(error) => {
            problems.push(Problem::unreadable(Path::new(name), &error));
            Vec::new()
        }
    }
}

/// Like [`read_bytes`], for a file.
pub fn read_file(path: &Path, limits: &Limits, problems: &mut Problems) -> Vec<Document> {
    match std::fs::File::open(path) {
        Ok(file) => read_stream(&path.to_string_lossy(), file, limits, problems),
        Err(error) => {
            problems.push(Problem::unreadable(path, &error));
            Vec::new()
        }
    }
}

/// The Kubernetes objects in a file or folder: each has an `apiVersion` and a `kind`.
///
/// See [`list_files`] and [`keep_objects`] for what is left out.
pub fn read_path(path: &Path, limits: &Limits, problems: &mut Problems) -> Vec<Document> {
    let files = list_files(path).unwrap_or_else(|problem| {
        problems.push(problem);
        Vec::new()
    });
    files.iter().flat_map(|file| read_objects(file, file != path, limits, problems)).collect()
}

/// The Kubernetes objects in one file, which the user named or which was found `in_folder`.
pub fn read_objects(
    file: &Path,
    in_folder: bool,
    limits: &Limits,
    problems: &mut Problems,
) -> Vec<Document> {
    let mut faults = Problems::default();
    let documents = read_file(file, limits, &mut faults);
    // Such files have dialects of their own, as a tsconfig.json has comments.
    if in_folder && documents.is_empty() && faults.has_errors() && is_tool_file(file) {
        problems.push(
            Problem::in_file(
                &file.to_string_lossy(),
                "skipped: it belongs to another tool, and does not parse",
            )
            .as_note(),
        );
        return documents;
    }
    problems.extend(faults);
    keep_objects(documents, in_folder, problems)
}
