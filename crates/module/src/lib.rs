//! A module's files: finding them, and its Module and Exception documents.
//!
//! Policies themselves are the evaluator's business. The gateway uses this crate without it.

mod definitions;
mod exception;
mod files;
mod left_out;
mod manifest;
mod module;
mod names;
mod one_or_many;
mod pepr;
mod pepr_backends;
mod settings;
#[cfg(test)]
mod tests;
mod when;
mod workloads;

pub use definitions::{Definitions, is_definition};
pub use exception::{DeclaredException, ExceptionSpec};
pub use files::{MODULE_FILE, MODULE_FILES, fingerprint, module_folder};
pub use left_out::Confinement;
pub use manifest::{API_VERSION, Manifest, Metadata};
pub use module::Module;
pub use names::{check_label_name, check_namespace_glob, check_subdomain_name};
pub use one_or_many::OneOrMany;
pub use pepr::{PEPR_ENTRY, PEPR_NAMESPACE, PEPR_PACKAGE, PeprPackage};
pub use postern_schema::{is_label_value, is_namespace_glob, is_qualified_name};
pub use settings::{BackendSpec, GatekeeperSpec, ModuleSpec};
pub use when::{Bounds, Event, Purpose, Selector, When};
