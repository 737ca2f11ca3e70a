//! Runs a module's backends for as long as it takes them to describe themselves.

use postern_module::Module;
use postern_package::Backend;
use postern_source::{Problem, Problems};

use super::BuildFlags;

pub(super) async fn describe(
    module: &Module,
    _: &BuildFlags,
    problems: &mut Problems,
) -> anyhow::Result<Option<Vec<Backend>>> {
    if module.spec.backends.iter().any(|backend| backend.address.is_none()) {
        problems.push(Problem::general("this command cannot start a module's `backends` yet"));
        return Ok(None);
    }
    Ok(Some(module.spec.backends.iter().map(|_| Backend::default()).collect()))
}
