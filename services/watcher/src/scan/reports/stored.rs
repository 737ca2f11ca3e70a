//! A module's reports in one API: what they hold now, and the writes that bring them up to date.

use std::collections::HashMap;

use http::Method;
use serde_json::json;

use super::{Report, ReportApi, module_selector};
use crate::install::as_own_write;
use crate::watches::{Api, ApiError, Key};

pub(in crate::scan) struct Stored {
    pub(in crate::scan) api: ReportApi,
    /// If not, what is left of the module's reports there is deleted.
    pub(in crate::scan) is_used: bool,
    reports: HashMap<Key, Known>,
}

/// What is remembered of a report.
struct Known {
    digest: u64,
    times: Box<[(u64, i64)]>,
    kinds: Vec<String>,
    /// Another install of the module wrote it, and only that one deletes it.
    is_anothers: bool,
}

/// One change to the cluster.
pub(in crate::scan) struct Write {
    pub(in crate::scan) api: ReportApi,
    key: Key,
    /// `None` deletes it.
    report: Option<Report>,
    exists: bool,
}

impl Known {
    fn of(report: &Report, is_anothers: bool) -> Self {
        Self { digest: report.digest(), times: report.times(), kinds: report.kinds(), is_anothers }
    }
}

impl Stored {
    pub(in crate::scan) fn empty(api: ReportApi, is_used: bool) -> Self {
        Self { api, is_used, reports: HashMap::new() }
    }

    /// They are read anew for each scan, so that neither a restart nor another's edit goes unnoticed.
    pub(in crate::scan) async fn read(
        mut self,
        cluster: &Api,
        module: &str,
        install: &str,
    ) -> Result<Self, ApiError> {
        for resource in self.api.resources() {
            let mut pages = cluster.pages(&resource, "", &module_selector(module));
            while let Some(page) = pages.next().await? {
                for object in page {
                    // One that cannot be read differs from any that would be written.
                    let report: Report = serde_json::from_slice(&object.json).unwrap_or_default();
                    let is_anothers = report.is_of_another_install(install);
                    self.reports.insert(object.key, Known::of(&report, is_anothers));
                }
            }
        }
        Ok(self)
    }

    pub(in crate::scan) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.reports.keys()
    }

    /// The kinds that the results of the report at `key` rest on, the top owner's first.
    pub(in crate::scan) fn kinds_at(&self, key: &Key) -> &[String] {
        self.reports.get(key).map_or(&[], |known| &known.kinds)
    }

    /// The write, if any, after which the report at `key` is `wanted`.
    pub(in crate::scan) fn plan(&self, key: &Key, wanted: Option<&Report>) -> Option<Write> {
        let known = self.reports.get(key);
        let report = match (known, wanted.filter(|_| self.is_used)) {
            (None, wanted) => Some(wanted?.clone()),
            (Some(known), None) if known.is_anothers => return None,
            (Some(_), None) => None,
            (Some(known), Some(report)) if known.digest == report.digest() => return None,
            (Some(known), Some(report)) => Some(report.clone().with_times(&known.times)),
        };
        Some(Write { api: self.api, key: key.clone(), report, exists: known.is_some() })
    }

    /// Takes note of a write that has been made.
    pub(in crate::scan) fn wrote(&mut self, Write { key, report, .. }: Write) {
        match report {
            Some(report) => self.reports.insert(key, Known::of(&report, false)),
            None => self.reports.remove(&key),
        };
    }
}

impl Write {
    pub(in crate::scan) fn verb(&self) -> &'static str {
        match (&self.report, self.exists) {
            (None, _) => "delete",
            (Some(_), true) => "update",
            (Some(_), false) => "create",
        }
    }

    pub(in crate::scan) fn body(&self) -> serde_json::Value {
        let Some(report) = &self.report else { return json!({}) };
        let (resource, mut body) =
            (self.api.resource(!self.key.namespace.is_empty()), json!(report));
        (body["apiVersion"], body["kind"]) = (resource.api_version().into(), resource.kind.into());
        body
    }

    pub(in crate::scan) async fn send(&self, cluster: &Api) -> Result<(), ApiError> {
        let (resource, body) = (self.api.resource(!self.key.namespace.is_empty()), self.body());
        let path = resource.path(&self.key);
        let collection = as_own_write(&resource.collection_path(&self.key.namespace));
        let own_path = as_own_write(&path);
        let create = || cluster.send(Method::POST, &collection, &body);
        let update = || cluster.send(Method::PATCH, &own_path, &body);
        let outcome = match (&self.report, self.exists) {
            (None, _) => cluster.send(Method::DELETE, &path, &body).await,
            (Some(_), false) => match create().await {
                Err(error) if error.code == 409 => update().await,
                outcome => outcome,
            },
            (Some(_), true) => match update().await {
                Err(error) if error.code == 404 => create().await,
                outcome => outcome,
            },
        };
        match outcome {
            // The report or its namespace is gone, or going.
            Err(error) if error.code == 404 || error.message.contains("is being terminated") => {
                Ok(())
            }
            outcome => outcome.map(drop),
        }
    }
}
