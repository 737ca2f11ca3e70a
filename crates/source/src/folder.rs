//! Which files of a folder are read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::report::Problem;

/// `path` itself if it is not a folder; else the `.yaml`, `.yml` and `.json` files under it, sorted.
///
/// Symbolic links are followed, and a file reached twice is listed once. Hidden entries (such as
/// `.git`, and the `..data` of a mounted ConfigMap), editors' backups, `node_modules` and build caches
/// (such as Cargo's `target`) are left out.
pub fn list_files(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    let metadata = path.metadata().map_err(|error| Problem::unreadable(path, &error))?;
    if !metadata.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut seen = HashSet::new();
    let mut first_visit =
        |entry: &DirEntry| entry.path().canonicalize().map_or(true, |real| seen.insert(real));
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(
        |entry| {
            let wanted = !is_ignored(entry.path())
                && (entry.file_type().is_dir() || is_manifest(entry.path()));
            (entry.depth() == 0 || wanted) && first_visit(entry)
        },
    );
    let mut files = Vec::new();
    for entry in walk {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => {
                let (Some(at), Some(cause)) = (error.path(), error.io_error()) else { continue };
                // A dangling link matters only when its name promises a manifest.
                if at == path || !is_ignored(at) && (is_manifest(at) || at.is_dir()) {
                    return Err(Problem::unreadable(at, cause));
                }
            }
        }
    }
    Ok(files)
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|found| {
        ["yaml", "yml", "json"].iter().any(|known| found.eq_ignore_ascii_case(known))
    })
}

fn is_ignored(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#'])
        || name.starts_with("~$")
        || name.ends_with('~')
        || matches!(&*name, "node_modules" | "__MACOSX")
        || path.join("CACHEDIR.TAG").is_file()
}
