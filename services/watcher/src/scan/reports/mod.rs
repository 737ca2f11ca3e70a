//! Policy reports: the APIs that have them, what one holds, and those that a cluster has.

mod definitions;
mod report;
mod stored;

use std::str::FromStr;

#[cfg(test)]
pub(super) use report::MOST_RESULTS;
pub(super) use report::{Report, kind_name};
pub(super) use stored::{Stored, Write};

use crate::watches::Resource;

/// On a report, the module whose it is.
pub const MODULE_LABEL: &str = "postern.dev/module";

/// The label selector for a module's reports.
pub fn module_selector(module: &str) -> String {
    format!("{MODULE_LABEL}={module}")
}

/// An API of policy reports. The two differ only in their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportApi {
    /// `wgpolicyk8s.io`.
    WgPolicy,
    /// `openreports.io`, its successor.
    OpenReports,
}

impl ReportApi {
    /// Both.
    pub const ALL: [Self; 2] = [Self::WgPolicy, Self::OpenReports];

    /// Its API group.
    pub fn group(self) -> &'static str {
        match self {
            Self::WgPolicy => "wgpolicyk8s.io",
            Self::OpenReports => "openreports.io",
        }
    }

    /// Its kind for objects in a namespace, and its kind for the others.
    pub fn resources(self) -> [Resource; 2] {
        [true, false].map(|namespaced| self.resource(namespaced))
    }

    fn resource(self, namespaced: bool) -> Resource {
        let (version, kind) = match self {
            Self::WgPolicy => ("v1alpha2", "PolicyReport"),
            Self::OpenReports => ("v1alpha1", "Report"),
        };
        let kind = if namespaced { kind.to_owned() } else { format!("Cluster{kind}") };
        let plural = kind.to_lowercase() + "s";
        Resource { group: self.group().into(), version: version.into(), kind, plural, namespaced }
    }
}

impl FromStr for ReportApi {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = Self::ALL.into_iter().find(|api| api.group() == text);
        named.ok_or("write wgpolicyk8s.io or openreports.io")
    }
}
