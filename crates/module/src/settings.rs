//! The `Module` document.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use postern_core::{FailurePolicy, OnError, SYSTEM_NAMESPACE, Settings};
use postern_source::{Document, FieldPath, Problems};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{MODULE_FILE, is_module_file};
use crate::manifest::name_path;
use crate::workloads::WorkloadSpec;
use crate::{Manifest, check_label_name, check_namespace_glob};

/// What the API server allows a webhook.
pub(crate) const TIMEOUT_SECONDS: RangeInclusive<i64> = 1..=30;
const LOG_LEVELS: [&str; 6] = ["error", "warn", "warning", "info", "debug", "trace"];

/// A module's settings. All are optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ModuleSpec {
    /// For people.
    pub description: String,
    /// The module's own version.
    pub app_version: Option<String>,
    /// The log level of the module's workloads.
    pub log_level: Option<String>,
    /// Environment variables for the module's workloads.
    pub env: BTreeMap<String, String>,
    /// Labels for the module's own objects.
    pub custom_labels: serde_json::Map<String, serde_json::Value>,
    /// What a rule's error does to a request, where the rule does not say.
    pub on_error: OnError,
    /// Seconds that a request may take, from 1 to 30. The default is 10.
    pub webhook_timeout: Option<i64>,
    /// Left out of admission and watches alike.
    pub(crate) always_ignore: Ignored,
    /// Admission judges kube-system too. No error or outage denies a request there.
    pub(crate) judge_kube_system: bool,
    /// What Gatekeeper takes as flags.
    pub gatekeeper: GatekeeperSpec,
    /// Settings for admission alone.
    pub(crate) admission: Side,
    /// Settings for watches alone.
    pub(crate) watch: Side,
    /// Namespaces with a failure policy of their own.
    pub(crate) additional_webhooks: Vec<AdditionalWebhook>,
    /// Custom kinds with a Pod template, which `workloads` then stands for too.
    pub(crate) workloads: Vec<WorkloadSpec>,
    /// Files and folders for the evaluator, relative to postern.yaml. The default is `policies`.
    pub policies: Option<Vec<String>>,
    /// Files and folders of CustomResourceDefinitions, relative to postern.yaml. `postern dev` and the
    /// chart install and upgrade them, and never delete them.
    pub crds: Vec<String>,
    /// Backends that run after the evaluator, in this order.
    pub backends: Vec<BackendSpec>,
    /// RBAC rules for the watcher, beside those that `postern build` derives from the bindings.
    pub rbac: Vec<serde_json::Value>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Ignored {
    /// Names, in which `*` stands for any text.
    pub(crate) namespaces: Vec<String>,
}

/// Settings for Gatekeeper's constraints.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GatekeeperSpec {
    /// The names and globs of the namespaces that may have the label `admission.gatekeeper.sh/ignore`.
    pub exempt_namespaces: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Side {
    pub(crate) always_ignore: Ignored,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct AdditionalWebhook {
    pub(crate) namespace: String,
    /// What happens to this namespace's requests while a backend is out of reach.
    pub(crate) failure_policy: FailurePolicy,
}

/// A backend beside the evaluator. It has one of `pepr`, `command` and `address`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BackendSpec {
    /// An RFC 1123 label.
    pub name: String,
    /// The folder of a Pepr module.
    pub pepr: Option<String>,
    /// A program that serves `postern.v1.Evaluator`.
    pub command: Option<Vec<String>>,
    /// The URL of a backend that is already running.
    pub address: Option<String>,
    /// The image that runs it in a cluster.
    pub image: Option<String>,
    /// RBAC rules that it needs.
    #[serde(default)]
    pub rbac: Vec<serde_json::Value>,
    /// Its environment variables.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// How many replicas run in a cluster.
    pub replicas: Option<u32>,
}

impl ModuleSpec {
    /// Reads and checks a Module. After a fault in its types, the defaults stand in for it.
    pub(crate) fn read(document: &Document, problems: &mut Problems) -> Self {
        check_label_name(document, &name_path(), problems);
        let check = |spec: Self, problems: &mut Problems| {
            spec.check(document, problems);
            spec
        };
        Manifest::read_spec(document, Some(Self::default()), problems, check).unwrap_or_default()
    }

    fn check(&self, document: &Document, problems: &mut Problems) {
        let at = FieldPath::root().key("spec");
        if self.webhook_timeout.is_some_and(|seconds| !TIMEOUT_SECONDS.contains(&seconds)) {
            problems.push(document.problem(
                &at.key("webhookTimeout"),
                "`webhookTimeout` must be from 1 to 30 seconds",
            ));
        }
        if let Some(level) = &self.log_level
            && !LOG_LEVELS.iter().any(|known| known.eq_ignore_ascii_case(level))
        {
            let problem = document.problem(
                &at.key("logLevel"),
                format!("`{level}` is not a log level, and has no effect"),
            );
            problems.push(problem.with_help("use error, warn, info, debug or trace").as_warning());
        }
        let lists = [("policies", self.policies.is_some()), ("crds", !self.crds.is_empty())];
        for (key, is_given) in lists {
            if is_given && !is_module_file(Path::new(document.file_name())) {
                let message =
                    format!("`{key}` has no effect, because this file is not named {MODULE_FILE}");
                problems.push(document.problem_at_key(&at.key(key), message).as_warning());
            }
        }
        self.check_namespaces(document, &at, problems);
        self.check_webhooks(document, &at.key("additionalWebhooks"), problems);
        self.check_backends(document, &at.key("backends"), problems);
    }

    /// The part that the services need.
    pub(crate) fn settings(&self, module: &str) -> Settings {
        let seconds =
            self.webhook_timeout.map(|seconds| Duration::from_secs(seconds.unsigned_abs()));
        Settings {
            gates_system_namespace: self.judge_kube_system,
            module: module.to_owned(),
            on_error: self.on_error,
            timeout: seconds.unwrap_or(Settings::default().timeout),
            ignored_namespaces: [
                &self.always_ignore.namespaces[..],
                &self.admission.always_ignore.namespaces,
            ]
            .concat(),
            watch_ignored_namespaces: [
                &self.always_ignore.namespaces[..],
                &self.watch.always_ignore.namespaces,
            ]
            .concat(),
            failure_policies: (self.additional_webhooks.iter())
                .map(|webhook| (webhook.namespace.clone(), webhook.failure_policy))
                .collect(),
        }
    }

    fn check_namespaces(&self, document: &Document, at: &FieldPath, problems: &mut Problems) {
        let ignored = |side: &FieldPath| side.key("alwaysIgnore").key("namespaces");
        let lists = [
            (ignored(at), &self.always_ignore.namespaces),
            (ignored(&at.key("admission")), &self.admission.always_ignore.namespaces),
            (ignored(&at.key("watch")), &self.watch.always_ignore.namespaces),
            (at.key("gatekeeper").key("exemptNamespaces"), &self.gatekeeper.exempt_namespaces),
        ];
        for (list, globs) in lists {
            (0..globs.len())
                .for_each(|index| check_namespace_glob(document, &list.index(index), problems));
        }
        if self.judge_kube_system && self.settings("").ignores(SYSTEM_NAMESPACE) {
            let problem = document
                .problem(&at.key("judgeKubeSystem"), "`alwaysIgnore` leaves out kube-system");
            problems.push(problem.with_help("remove this, or stop ignoring the namespace"));
        }
    }

    fn check_webhooks(&self, document: &Document, list: &FieldPath, problems: &mut Problems) {
        let (settings, mut seen) = (self.settings(""), HashSet::new());
        for (index, AdditionalWebhook { namespace, failure_policy }) in
            self.additional_webhooks.iter().enumerate()
        {
            let at = list.index(index).key("namespace");
            check_label_name(document, &at, problems);
            if !seen.insert(namespace) {
                problems.push(
                    document
                        .problem(&at, format!("the namespace `{namespace}` has a webhook already")),
                );
            } else if settings.ignores(namespace) {
                let problem =
                    document.problem(&at, format!("admission ignores the namespace `{namespace}`"));
                problems
                    .push(problem.with_help("remove this entry, or stop ignoring the namespace"));
            } else if namespace == SYSTEM_NAMESPACE && *failure_policy == FailurePolicy::Fail {
                let message = "kube-system always fails open, so that a cluster can repair itself";
                problems.push(document.problem(&at, message).with_help("remove this entry"));
            }
        }
    }

    fn check_backends(&self, document: &Document, list: &FieldPath, problems: &mut Problems) {
        let mut seen = HashSet::new();
        for (index, backend) in self.backends.iter().enumerate() {
            let at = list.index(index);
            check_label_name(document, &at.key("name"), problems);
            if !seen.insert(&backend.name) {
                problems.push(document.problem(
                    &at.key("name"),
                    format!("there are two backends named `{}`", backend.name),
                ));
            }
            let sources =
                [backend.pepr.is_some(), backend.command.is_some(), backend.address.is_some()];
            if sources.iter().filter(|given| **given).count() != 1 {
                problems.push(document.problem(
                    &at,
                    "a backend needs exactly one of `pepr`, `command` and `address`",
                ));
            }
        }
    }
}
