//! Users' files, read as kubectl reads them, with a position for every value.
//!
//! [`read_path`] and its relatives turn files into [`Document`]s. Whoever checks a document
//! points at a value with a [`FieldPath`], and gathers every fault in [`Problems`].

mod document;
mod field_path;
mod file;
mod folder;
mod limits;
mod objects;
mod read;
mod report;
mod syntax;
#[cfg(test)]
mod tests;
mod typed;

pub use document::Document;
pub use field_path::FieldPath;
pub use folder::list_files;
pub use limits::Limits;
pub use objects::keep_objects;
pub use read::{read_bytes, read_file, read_objects, read_path, read_stream};
pub use report::{Problem, Problems, Severity, printable};
pub use typed::nearest;
