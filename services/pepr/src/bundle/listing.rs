//! The host's sources in a checkout. The build script uses this too.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

pub const FOLDERS: [&str; 3] =
    ["services/pepr/host/api", "services/pepr/host/runtime", "sdk/node/src/core"];

/// Each file's text, by its path from `root`.
pub fn read(root: &Path) -> io::Result<BTreeMap<String, String>> {
    let mut sources = BTreeMap::new();
    for entry in FOLDERS.iter().flat_map(|folder| walkdir::WalkDir::new(root.join(folder))) {
        let path = entry?.into_path();
        let name = path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned();
        if name.ends_with(".cjs") || name.ends_with(".ts") && !name.ends_with(".test.ts") {
            sources.insert(name, fs::read_to_string(&path)?);
        }
    }
    Ok(sources)
}
