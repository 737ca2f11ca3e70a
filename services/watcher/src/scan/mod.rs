//! Scans of existing objects.
//!
//! A `Judge` puts objects to the pipeline, and a [`Ledger`] gathers the results under each object's
//! top owner. `postern scan` fills one once, in a [`Survey`]. The leading watcher keeps one up to
//! date in the `background`, and its `reports` with it.

mod background;
mod groups;
mod history;
mod judge;
mod kinds;
mod ledger;
mod owners;
mod plan;
mod reports;
mod result;
mod snapshot;
mod survey;
#[cfg(test)]
mod tests;

pub use background::Settings;
pub(crate) use background::lead;
pub use groups::{Dimension, Groups};
pub use history::is_history;
pub use judge::review_of;
pub use ledger::{Family, Found, Ledger};
pub use owners::{Member, Owners};
pub use plan::Plan;
pub use reports::{MODULE_LABEL, ReportApi, module_selector};
pub use result::{Grade, RuleResult, Summary};
pub use snapshot::snapshot;
pub use survey::{Observer, Survey};
