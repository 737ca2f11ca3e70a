//! The report on one top owner. No I/O.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::MODULE_LABEL;
use crate::scan::{Family, Found, Grade, Summary};
use crate::watches::Key;

const INSTALL_LABEL: &str = "postern.dev/install";
const SOURCE: &str = "postern";
/// The property that names the kind of a result's object, where that is not the top owner.
const FOUND_IN: &str = "foundIn";
/// With bounded messages, this keeps a report far below what etcd takes, whatever must be escaped.
pub(in crate::scan) const MOST_RESULTS: usize = 100;

/// The fields of a report that Postern writes. Reading one leaves out any others.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::scan) struct Report {
    metadata: Metadata,
    scope: Reference,
    summary: Summary,
    results: Vec<Entry>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    namespace: String,
    labels: BTreeMap<String, String>,
    owner_references: Vec<Reference>,
}

#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    api_version: String,
    kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    namespace: String,
    name: String,
    uid: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(flatten)]
    content: Content,
    timestamp: Timestamp,
}

#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
#[serde(default)]
struct Content {
    source: String,
    policy: String,
    rule: String,
    result: Option<Grade>,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    severity: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    category: String,
    scored: bool,
    properties: BTreeMap<String, String>,
}

/// The definitions demand both fields.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Timestamp {
    seconds: i64,
    nanos: i32,
}

/// A kind as kubectl names it, such as `Pod` or `Deployment.apps`.
pub(in crate::scan) fn kind_name(group: &str, kind: &str) -> String {
    if group.is_empty() { kind.to_owned() } else { format!("{kind}.{group}") }
}

impl Report {
    /// As the watcher in the namespace `install` writes it at `now`, in seconds since 1970, with the
    /// worst results first. A family with no result, or no uid to own it, has no report.
    pub(in crate::scan) fn new(
        module: &str,
        install: &str,
        family: &Family<'_>,
        now: i64,
    ) -> Option<Self> {
        let top = Some(family.top).filter(|top| top.has_uid && !family.results.is_empty())?;
        let (mut results, mut summary) = (family.results.clone(), Summary::default());
        results.iter().for_each(|found| summary.add(found.result.grade));
        results.sort_by_key(|found| (found.result.grade, found.result.rule.clone()));
        let key = Self::key(module, &top.key.namespace, &top.uid);
        let owner = Reference {
            api_version: top.resource.api_version(),
            kind: top.resource.kind.clone(),
            namespace: String::new(),
            name: top.key.name.to_string(),
            uid: top.uid.to_string(),
        };
        let labels = [
            ("app.kubernetes.io/managed-by", SOURCE),
            (MODULE_LABEL, module),
            (INSTALL_LABEL, install),
        ];
        let entry = |found| Entry {
            content: Content::of(found),
            timestamp: Timestamp { seconds: now, nanos: 0 },
        };
        Some(Self {
            scope: Reference { namespace: key.namespace.to_string(), ..owner.clone() },
            metadata: Metadata {
                name: key.name.to_string(),
                namespace: key.namespace.to_string(),
                labels: labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
                owner_references: vec![owner],
            },
            summary,
            results: results.into_iter().take(MOST_RESULTS).map(entry).collect(),
        })
    }

    /// The place of a module's report on an object.
    pub(in crate::scan) fn key(module: &str, namespace: &str, uid: &str) -> Key {
        Key::new(namespace, &format!("{module}-{uid}"))
    }

    /// The uid of the object that the report at `key` would be about.
    pub(in crate::scan) fn uid_at<'k>(module: &str, key: &'k Key) -> Option<&'k str> {
        key.name.strip_prefix(module)?.strip_prefix('-')
    }

    /// Whether a watcher in another namespace than `install` wrote it.
    pub(super) fn is_of_another_install(&self, install: &str) -> bool {
        self.metadata.labels.get(INSTALL_LABEL).is_some_and(|its| its != install)
    }

    /// The [`kind_name`] of each kind that its results rest on, the top owner's first.
    pub(super) fn kinds(&self) -> Vec<String> {
        let group = self.scope.api_version.split_once('/').map_or("", |it| it.0);
        let mut kinds = vec![kind_name(group, &self.scope.kind)];
        for kind in self.results.iter().filter_map(|it| it.content.properties.get(FOUND_IN)) {
            if !kinds.contains(kind) {
                kinds.push(kind.clone());
            }
        }
        kinds
    }

    /// Equal for two reports that differ only in their times, or in metadata that others added.
    pub(in crate::scan) fn digest(&self) -> u64 {
        let is_owned = self.metadata.owner_references.iter().any(|it| it.uid == self.scope.uid);
        let results: Vec<_> = self.results.iter().map(|entry| &entry.content).collect();
        hash(&(is_owned, &self.scope, &self.summary, results))
    }

    /// When each result was found, by its hash. Passes are many, and nobody asks since when.
    pub(super) fn times(&self) -> Box<[(u64, i64)]> {
        let troubles = self.results.iter().filter(|it| it.content.result != Some(Grade::Pass));
        troubles.map(|it| (hash(&it.content), it.timestamp.seconds)).collect()
    }

    /// The same, in which a result that was already there keeps its time.
    pub(super) fn with_times(mut self, times: &[(u64, i64)]) -> Self {
        for entry in &mut self.results {
            let own = hash(&entry.content);
            if let Some((_, seconds)) = times.iter().find(|(hash, _)| *hash == own) {
                entry.timestamp.seconds = *seconds;
            }
        }
        self
    }
}

impl Content {
    /// It names a dependent's kind alone, or each Pod that is replaced would change the report.
    fn of(Found { result, dependent }: Found<'_>) -> Self {
        let (policy, rule) = result.rule.split_once('/').unwrap_or((&result.rule, ""));
        let mut properties = BTreeMap::from([("mode".to_owned(), result.mode.to_owned())]);
        let kind = dependent.map(|it| kind_name(&it.resource.group, &it.resource.kind));
        properties.extend(kind.map(|kind| (FOUND_IN.to_owned(), kind)));
        Self {
            source: SOURCE.into(),
            policy: policy.into(),
            rule: rule.into(),
            result: Some(result.grade),
            message: result.message.clone(),
            severity: result.severity.unwrap_or_default().into(),
            category: result.category.as_deref().unwrap_or_default().into(),
            scored: true,
            properties,
        }
    }
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
