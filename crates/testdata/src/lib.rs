//! Finds the conformance suites and the benchmark workload, which are kept outside the checkout.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The top folder of the checkout.
pub fn workspace_root() -> &'static Path {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest.ancestors().nth(2).unwrap_or(manifest)
}

/// The file or folder `relative` of the outside data, which is in `POSTERN_SHARED`, else in
/// `../shared`. Where it is absent this says that the test is skipped, and the test should return.
///
/// # Panics
///
/// When it is absent and `POSTERN_REQUIRE_SHARED` is set.
pub fn shared(relative: impl AsRef<Path>) -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let folder = variable("POSTERN_SHARED").unwrap_or_else(|| "../shared".into());
    let path = workspace_root().join(folder).join(relative);
    if path.exists() {
        return Some(path);
    }
    let problem = format!("{} is absent; set POSTERN_SHARED to the data's folder", path.display());
    assert!(variable("POSTERN_REQUIRE_SHARED").is_none(), "{problem}");
    // Not `eprintln!`, whose output the test runner hides for a passing test.
    let thread = std::thread::current();
    let _ = writeln!(std::io::stderr(), "skipped {}: {problem}", thread.name().unwrap_or("a test"));
    None
}
