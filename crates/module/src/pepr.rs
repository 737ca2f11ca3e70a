//! A Pepr project's package.json, read with Pepr 1.1.4's defaults and precedence.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use postern_core::{FailurePolicy, OnError, Settings};
use postern_source::{Document, FieldPath, Limits, Problem, Problems, read_file};
use serde::Deserialize;
use serde_json::Value;

use crate::settings::{AdditionalWebhook, Ignored, Side, TIMEOUT_SECONDS};
use crate::{BackendSpec, ModuleSpec};

/// The file that makes a folder a Pepr module.
pub const PEPR_PACKAGE: &str = "package.json";
/// Where a Pepr module's code begins.
pub const PEPR_ENTRY: &str = "pepr.ts";
/// Holds Pepr's workloads and data. Its admission never looks there.
pub const PEPR_NAMESPACE: &str = "pepr-system";

const MORE_IGNORED: &str = "PEPR_ADDITIONAL_IGNORED_NAMESPACES";
/// Leaves room in a label for what is put before and after a module's name.
const LONGEST_NAME: usize = 40;

/// A Pepr module's settings.
#[derive(Clone, Debug)]
pub struct PeprPackage {
    /// Holds package.json.
    pub folder: PathBuf,
    /// Names its PeprStores, and its marks on objects.
    pub uuid: String,
    /// The uuid as an RFC 1123 label.
    pub name: String,
    /// A Module document lists it among its backends. Otherwise `-p` named it.
    pub listed: bool,
    pub(crate) document: Document,
    pub(crate) block: Block,
}

/// Keys that only Pepr's own tools read are let through.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Block {
    uuid: String,
    on_error: OnError,
    webhook_timeout: Option<Value>,
    always_ignore: Namespaces,
    admission: Ignoring,
    watch: Ignoring,
    additional_webhooks: Vec<Webhook>,
    env: BTreeMap<String, Value>,
    log_level: Option<String>,
    custom_labels: serde_json::Map<String, Value>,
    app_version: Option<Value>,
    rbac: Vec<Value>,
    included_files: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Namespaces {
    namespaces: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ignoring {
    always_ignore: Namespaces,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Webhook {
    namespace: String,
    failure_policy: FailurePolicy,
}

impl PeprPackage {
    /// Reads the package.json in `folder`.
    pub fn read(folder: &Path, problems: &mut Problems) -> Option<Self> {
        let (file, faults) = (folder.join(PEPR_PACKAGE), problems.len());
        let Some(document) = read_file(&file, &Limits::default(), problems).into_iter().next()
        else {
            if problems.len() == faults {
                problems.push(Problem::in_file(&file.to_string_lossy(), "the file is empty"));
            }
            return None;
        };
        let at = FieldPath::root().key("pepr");
        if at.find(document.value()).is_none_or(Value::is_null) {
            let problem = document.problem(&at, "this package has no `pepr` block");
            problems
                .push(problem.with_help(r#"add "pepr": {"uuid": "NAME", "onError": "reject"}"#));
            return None;
        }
        let block: Block = document.parse(&at, problems)?;
        let (uuid, name) = (block.uuid.clone(), label_of(&block.uuid));
        if name.is_empty() {
            let problem =
                document.problem(&at.key("uuid"), "the `pepr` block has no usable `uuid`");
            problems.push(problem.with_help("give it a name of letters, digits and `-`"));
            return None;
        }
        let package =
            Self { folder: folder.to_owned(), uuid, name, listed: false, document, block };
        if let Some(given) = &package.block.webhook_timeout
            && package.timeout_seconds().is_none_or(|taken| text_of(given) != taken.to_string())
        {
            let taken = package.settings(&BTreeMap::new()).timeout.as_secs();
            let message = format!("`webhookTimeout` must be from 1 to 30 seconds; {taken} is used");
            problems
                .push(package.document.problem(&at.key("webhookTimeout"), message).as_warning());
        }
        Some(package)
    }

    /// What to set for the module's code, on top of this process's environment. A backend's own
    /// variables come first, then this process's, so that a deployment can override package.json.
    pub fn environment(&self, of_backend: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        let own = self.variables();
        let level = self.block.log_level.clone().filter(|level| !level.is_empty());
        let mut all = BTreeMap::from([("LOG_LEVEL".to_owned(), level.unwrap_or("info".into()))]);
        all.extend(own.clone());
        all.retain(|name, _| std::env::var_os(name).is_none_or(|value| value.is_empty()));
        let overrides = of_backend.iter().filter(|(name, value)| own.get(*name) != Some(value));
        all.extend(overrides.map(|(name, value)| (name.clone(), value.clone())));
        all
    }

    /// The settings of its bindings, for a backend with these variables.
    pub fn settings(&self, of_backend: &BTreeMap<String, String>) -> Settings {
        self.spec(of_backend).settings(&self.name)
    }

    /// Files that its code reads as it runs, such as WebAssembly.
    pub fn included_files(&self) -> &[String] {
        &self.block.included_files
    }

    /// What a Module document would say in its place.
    pub(crate) fn spec(&self, of_backend: &BTreeMap<String, String>) -> ModuleSpec {
        let Self { block, document, .. } = self;
        let more = self.environment(of_backend).remove(MORE_IGNORED);
        let more = more.or_else(|| std::env::var(MORE_IGNORED).ok()).unwrap_or_default();
        let ignored = |side: &Ignoring, always: Option<&str>| {
            // In Pepr, a list for both sides replaces each side's own.
            let lists = [&block.always_ignore.namespaces, &side.always_ignore.namespaces];
            let listed = lists.into_iter().find(|list| !list.is_empty()).into_iter().flatten();
            let all = listed.map(String::as_str).chain(more.split(',')).chain(always);
            let namespaces = all.map(str::trim).filter(|it| !it.is_empty()).map(Into::into);
            Side { always_ignore: Ignored { namespaces: namespaces.collect() } }
        };
        let webhook = |Webhook { namespace, failure_policy }: Webhook| AdditionalWebhook {
            namespace,
            failure_policy,
        };
        let field = |name: &str| document.value().get(name).filter(|value| !value.is_null());
        ModuleSpec {
            description: field("description").map(text_of).unwrap_or_default(),
            app_version: block.app_version.as_ref().or(field("version")).map(text_of),
            log_level: block.log_level.as_deref().and_then(level_of).map(Into::into),
            custom_labels: block.custom_labels.clone(),
            on_error: block.on_error,
            webhook_timeout: self.timeout_seconds(),
            admission: ignored(&block.admission, Some(PEPR_NAMESPACE)),
            watch: ignored(&block.watch, None),
            additional_webhooks: block.additional_webhooks.iter().cloned().map(webhook).collect(),
            ..ModuleSpec::default()
        }
    }

    /// The entry in `backends` that would run it.
    pub(crate) fn backend(&self) -> BackendSpec {
        let folder = std::path::absolute(&self.folder).unwrap_or_else(|_| self.folder.clone());
        BackendSpec {
            name: self.name.clone(),
            pepr: Some(folder.to_string_lossy().into_owned()),
            command: None,
            address: None,
            image: None,
            rbac: self.block.rbac.clone(),
            env: self.variables(),
            replicas: None,
        }
    }

    pub(crate) fn timeout_seconds(&self) -> Option<i64> {
        let seconds: f64 = text_of(self.block.webhook_timeout.as_ref()?).parse().ok()?;
        Some((seconds as i64).clamp(*TIMEOUT_SECONDS.start(), *TIMEOUT_SECONDS.end()))
    }

    fn variables(&self) -> BTreeMap<String, String> {
        // Each process's role decides that one.
        let given = self.block.env.iter().filter(|(name, _)| *name != "PEPR_WATCH_MODE");
        given.map(|(name, value)| (name.clone(), text_of(value))).collect()
    }
}

/// The Pepr module that a `-p` path stands for: its folder, its package.json or its pepr.ts.
pub(crate) fn folder_of(path: &Path) -> Option<PathBuf> {
    let names_a_file =
        path.is_file() && (path.ends_with(PEPR_PACKAGE) || path.ends_with(PEPR_ENTRY));
    let folder = if names_a_file { path.parent()? } else { path };
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let file = folder.join(PEPR_PACKAGE);
    let has_block = || {
        let package = read_file(&file, &Limits::default(), &mut Problems::default());
        package.iter().any(|package| package.value().get("pepr").is_some())
    };
    // Beside pepr.ts, a package.json that is broken or missing must be reported, not passed over.
    (folder.join(PEPR_ENTRY).is_file() || file.is_file() && has_block()).then(|| folder.to_owned())
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn label_of(uuid: &str) -> String {
    let plain = |it: char| if it.is_ascii_alphanumeric() { it.to_ascii_lowercase() } else { '-' };
    let label: String = uuid.chars().map(plain).take(LONGEST_NAME).collect();
    label.trim_matches('-').to_owned()
}

/// Pino has two levels above Postern's highest.
fn level_of(level: &str) -> Option<&str> {
    match level {
        "fatal" | "silent" => Some("error"),
        "error" | "warn" | "info" | "debug" | "trace" => Some(level),
        _ => None,
    }
}
