//! Starts a module's backends, keeps them running, and stops them.
//!
//! [`start`] is all that most callers need. One that must know the backends before they run, as to
//! serve them a store, takes its two steps apart: [`Running::prepare`] and [`Running::start`].

mod address;
mod agreement;
mod command;
mod kubeconfig;
mod member;
mod options;
mod pepr;
mod policy;
mod running;
mod sources;

use postern_module::Module;
use postern_source::Problems;

pub use agreement::{catalogs_of, check_agreement};
pub use kubeconfig::ClusterAccess;
pub use options::{Options, Purpose};
pub use policy::policy_of;
pub use postern_process::Logs;
pub use running::Running;
pub use sources::restart_on_save;

/// The built-in evaluator's name among a module's backends.
pub const EVALUATOR: &str = "evaluator";

/// Starts all of a module's `backends` at once, and returns when each has described itself.
pub async fn start(module: &Module, options: &Options) -> Result<Running, Problems> {
    let running = Running::prepare(module, options)?;
    running.start().await?;
    Ok(running)
}
