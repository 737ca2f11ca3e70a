//! Packs each language's template and SDK. No SDK is published, so a new module gets a copy.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use walkdir::{DirEntry, WalkDir};

/// Each language's folder in the checkout, and what of it the SDK needs.
const SDKS: [(&str, &str, &[&str]); 5] = [
    ("yaml", ".", &[]),
    ("go", "sdk/go", &["."]),
    ("python", "sdk/python", &["README.md", "pyproject.toml", "src"]),
    ("typescript", "sdk/node", &["README.md", "package.json", "src", "tsconfig.json"]),
    (
        "rust",
        ".",
        &[
            "Cargo.lock",
            "Cargo.toml",
            "crates/backend",
            "crates/cluster",
            "crates/core",
            "crates/json",
            "crates/module",
            "crates/pipeline",
            "crates/lang/re2",
            "crates/runtime",
            "crates/schema",
            "crates/source",
            "crates/watcher-client",
            "proto",
            "sdk/rust",
        ],
    ),
];

const SDK_FOLDER: &str = "postern-sdk";

type Archive = tar::Builder<GzEncoder<File>>;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=templates");
    let (output, templates) = (PathBuf::from(std::env::var("OUT_DIR")?), Path::new("templates"));
    for (language, folder, parts) in SDKS {
        let file = File::create(output.join(format!("{language}.tar.gz")))?;
        let mut archive = Archive::new(GzEncoder::new(file, Compression::fast()));
        archive.mode(tar::HeaderMode::Deterministic);
        let code = (!parts.is_empty()).then_some("code");
        // A later file takes the place of an earlier one. Each kind of module has its own folder.
        let policy = ["common"].into_iter().chain(code).chain([language]);
        for layer in policy {
            append(&mut archive, &templates.join(layer), ".", "policy")?;
        }
        let own = format!("operator/{language}");
        if templates.join(&own).exists() {
            for layer in ["code", language, "operator/common", &own] {
                append(&mut archive, &templates.join(layer), ".", "operator")?;
            }
        }
        for part in parts {
            append(&mut archive, &Path::new("../..").join(folder), part, SDK_FOLDER)?;
        }
        archive.into_inner()?.finish()?;
    }
    Ok(())
}

fn append(archive: &mut Archive, root: &Path, part: &str, under: &str) -> io::Result<()> {
    let is_wanted =
        |entry: &DirEntry| under != SDK_FOLDER || entry.depth() == 0 || is_shipped(entry);
    for entry in
        WalkDir::new(root.join(part)).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        let path = entry?.into_path();
        if path.is_file() {
            println!("cargo::rerun-if-changed={}", path.display());
            let name = path.strip_prefix(root).map_err(io::Error::other)?;
            archive.append_path_with_name(&path, Path::new(under).join(name))?;
        }
    }
    Ok(())
}

fn is_shipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let for_development =
        ["__pycache__", "buf.gen.yaml", "cases", "check", "e2e", "examples", "tests", "tests.rs"];
    !(name.starts_with('.') || name.ends_with("_test.go") || for_development.contains(&&*name))
}
