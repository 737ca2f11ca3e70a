//! A folder that runs without node_modules: package.json, and the bundle compressed.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Component, Path};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use postern_module::{PEPR_ENTRY, PEPR_PACKAGE, PeprPackage};
use postern_source::{Problem, Problems};

use super::Bundle;

const FILE: &str = "postern-bundle.cjs.gz";
/// A bundle holds its half of the pipe. Raise this when the messages on that change.
const FORMAT: &str = "// Postern's Pepr bundle, format 1\n";
/// Node refuses a much longer script.
const LARGEST: u64 = 256 << 20;

/// Writes into `output` all that the Pepr module in `folder` needs in order to run, but Node.
pub async fn prebuild(folder: &Path, output: &Path) -> Result<(), Problems> {
    let mut problems = Problems::default();
    let package = PeprPackage::read(folder, &mut problems).ok_or(problems)?;
    let Bundle { code, .. } = Bundle::of(folder, true).await?;
    let write = || {
        fs::create_dir_all(output)?;
        let mut packed = GzEncoder::new(Vec::new(), Compression::best());
        packed.write_all(FORMAT.as_bytes())?;
        packed.write_all(&code)?;
        fs::write(output.join(FILE), packed.finish()?)
    };
    write().map_err(|error| unwritable(&output.join(FILE), &error))?;
    for name in package.included_files().iter().map(Path::new).chain([Path::new(PEPR_PACKAGE)]) {
        let (from, to) = (folder.join(name), output.join(name));
        let fault = |cause| {
            Problem::in_file(&from.to_string_lossy(), format!("cannot be included: {cause}"))
        };
        if !name.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
            return Err(fault("it is outside the module's folder".to_owned()).into());
        }
        let content = fs::read(&from).map_err(|error| fault(error.to_string()))?;
        let written = fs::create_dir_all(to.parent().unwrap_or(output));
        written.and_then(|()| fs::write(&to, content)).map_err(|error| unwritable(&to, &error))?;
    }
    Ok(())
}

fn unwritable(path: &Path, error: &io::Error) -> Problem {
    Problem::in_file(&path.to_string_lossy(), format!("cannot be written: {error}"))
}

pub(super) fn read(folder: &Path) -> Result<Bundle, Problem> {
    let file = folder.join(FILE);
    if !file.exists() {
        let problem =
            Problem::in_file(&folder.to_string_lossy(), format!("there is no {PEPR_ENTRY}"));
        return Err(problem.with_help("a Pepr module begins there, beside its package.json"));
    }
    let fault = |message: String| {
        Problem::in_file(&file.to_string_lossy(), message).with_help("run `postern build` again")
    };
    let mut code = Vec::new();
    fs::File::open(&file)
        .and_then(|packed| GzDecoder::new(packed).take(LARGEST).read_to_end(&mut code))
        .map_err(|error| fault(format!("cannot be read: {error}")))?;
    if !code.starts_with(FORMAT.as_bytes()) {
        return Err(fault("it was built by another release of Postern".to_owned()));
    }
    Ok(Bundle { code: code.split_off(FORMAT.len()).into(), inputs: vec![file] })
}
