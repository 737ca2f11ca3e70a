//! Decides what a module's chart holds.

use std::collections::{BTreeMap, BTreeSet};

use bytesize::ByteSize;
use postern_core::Description;
use postern_module::{Module, is_label_value};
use postern_source::{Problem, Problems};
use serde_json::{Value, json};

use crate::archive::Archive;
use crate::backends::Planned;
use crate::metadata::{Texts, labels_of, log_level_of, spec_path, variables};
use crate::{Files, contents, definitions, images, namespace_of, rbac, release_of};

/// The version of files/module.json.
const FORMAT: u32 = 1;
/// The payload that has the module's own documents.
pub(crate) const POLICIES: &str = "policies";
const OBJECT_BYTES: usize = 1 << 20;
/// Helm keeps a release in one Secret, as base64, along with the chart and what it rendered.
const HELM_BYTES: usize = 680 << 10;
const USE_AN_IMAGE: &str = "put the module in an image: run `postern build` with --module-image \
    REGISTRY/NAME:TAG, then `docker build --push --tag REGISTRY/NAME:TAG DIR/image`";

/// What the user chooses.
pub struct Options {
    /// The name of a module whose files give it none.
    pub fallback_name: String,
    /// Names the chart, the Zarf package and the objects.
    pub custom_name: Option<String>,
    /// Postern's image.
    pub image: String,
    /// An image that is to hold the module, in place of the chart.
    pub module_image: Option<String>,
}

/// What is known of one of a module's `backends`.
#[derive(Default)]
pub(crate) struct Backend {
    /// `None` for one that runs elsewhere.
    pub description: Option<Description>,
    /// A Pepr module's prebuilt folder.
    pub files: Files,
}

/// A module, ready to be written as a chart.
pub struct Package {
    name: String,
    pub(crate) options: Options,
    pub(crate) description: String,
    pub(crate) app_version: Option<String>,
    /// The chart's files/module.json.
    pub(crate) plan: Value,
    pub(crate) archives: BTreeMap<String, Archive>,
    /// The policies as text, which the chart then has in place of their archive.
    pub(crate) text: Option<Files>,
    pub(crate) definitions: Files,
    /// Their size, compressed.
    definition_bytes: usize,
    pub(crate) backends: Vec<Planned>,
    namespace_labels: Texts,
}

impl Package {
    /// `evaluator` describes the module's own policies, and `backends` are its own, in their order.
    /// After an error the result is of no use: check [`Problems::has_errors`].
    pub(crate) fn new(
        module: &Module,
        evaluator: &Description,
        backends: &[Backend],
        options: Options,
        problems: &mut Problems,
    ) -> Self {
        let name = name_of(module, &options, problems);
        let described = backends.iter().filter_map(|backend| backend.description.as_ref());
        let descriptions: Vec<_> = [evaluator].into_iter().chain(described).collect();
        let defined = module.definitions(descriptions.iter().copied(), problems);
        let specs = module.spec.backends.iter().zip(backends);
        let mut archives = BTreeMap::new();
        let mut pack =
            |name: String, files: &Files, problems: &mut Problems| match Archive::of(files) {
                Ok(archive) => drop(archives.insert(name, archive)),
                Err(error) => {
                    problems.push(Problem::general(format!("cannot pack {name}: {error}")))
                }
            };
        pack(POLICIES.into(), &contents::files_of(module, &defined, &name), problems);
        let mut planned = Vec::new();
        for (index, (spec, backend)) in specs.enumerate() {
            let description = backend.description.as_ref();
            planned.push(Planned::new(module, index, spec, description, &options, problems));
            if spec.pepr.is_some() {
                pack(format!("pepr-{}", spec.name), &backend.files, problems);
            }
        }

        let rules = rules_with_modes(&descriptions);
        let capabilities = descriptions.iter().flat_map(|it| &it.capabilities);
        let admits = capabilities.flat_map(|it| &it.bindings).any(|it| it.action.phase().is_some());
        let (labels, app_version) = (labels_of(module, problems), module.spec.app_version.clone());
        let digests: BTreeMap<_, _> =
            archives.iter().map(|(name, it)| (name, &it.digest)).collect();
        let plan = json!({
            "format": FORMAT,
            "name": name,
            "customName": options.custom_name,
            "versionLabel": app_version.as_ref().map(|it| it.replace('+', "_")).filter(|it| is_label_value(it)),
            "labels": labels.of_objects,
            "logLevel": log_level_of(module),
            "env": variables(&module.spec.env, module, &spec_path(), problems),
            "rules": rules,
            "holdsSecrets": contents::holds_secrets(module),
            "gateway": admits || backends.iter().any(|backend| backend.description.is_none()),
            "evaluator": evaluator.capabilities.iter().any(|it| !it.bindings.is_empty()),
            "backends": planned,
            "image": options.module_image,
            "digests": digests,
            "definitions": defined.keys().collect::<Vec<_>>(),
            "rbac": rbac::derive(module, &descriptions, problems),
        });
        let namespace_labels = labels.of_objects.into_iter().chain(labels.of_namespace).collect();
        let description = module.spec.description.clone();
        let backends = planned;
        let definitions = definitions::files_of(&defined);
        let packed = Archive::of(&definitions).ok().filter(|_| !definitions.is_empty());
        let mut package = Self {
            text: contents::text_of(module, &defined, &name),
            definition_bytes: packed.map_or(0, |archive| archive.bytes.len()),
            definitions,
            name,
            options,
            description,
            app_version,
            plan,
            archives,
            backends,
            namespace_labels,
        };
        package.plan["room"] = HELM_BYTES.saturating_sub(package.size()).into();
        package.check_size(problems);
        package
    }

    /// The module's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of its Helm release.
    pub fn release(&self) -> String {
        release_of(&self.name)
    }

    /// Its namespace, unless the user chooses another.
    pub fn namespace(&self) -> String {
        namespace_of(&self.name)
    }

    /// The labels for a Namespace that is made for it.
    pub fn namespace_labels(&self) -> BTreeMap<String, String> {
        let restricted = ("pod-security.kubernetes.io/enforce".into(), "restricted".into());
        [restricted].into_iter().chain(self.namespace_labels.clone()).collect()
    }

    /// Whether it takes part in admission.
    pub fn has_gateway(&self) -> bool {
        self.plan["gateway"] == true
    }

    /// Why Helm cannot install it, and what to do, if its size is the reason.
    pub fn too_large_for_helm(&self) -> Option<String> {
        let size = self.size();
        (size > HELM_BYTES).then(|| {
            format!(
                "the module is {} compressed, and the Secret in which Helm records a release has \
                 room for {}; {USE_AN_IMAGE}",
                show(size),
                ByteSize(HELM_BYTES as u64)
            )
        })
    }

    /// The image that is to hold the module, if the chart does not.
    pub fn module_image(&self) -> Option<&str> {
        self.options.module_image.as_deref()
    }

    /// The folder from which the module's image is built, if it is to have one.
    pub fn image_context(&self) -> Option<Files> {
        self.module_image()?;
        Some(images::build_context(&self.options.image, self.archives.values()))
    }

    pub(crate) fn in_objects(&self) -> impl Iterator<Item = (&String, &Archive)> {
        self.archives.iter().filter(|_| self.options.module_image.is_none())
    }

    /// The name of the chart and of the Zarf package.
    pub(crate) fn title(&self) -> &str {
        self.options.custom_name.as_ref().unwrap_or(&self.name)
    }

    /// What the module adds to Helm's record of a release, which is compressed.
    fn size(&self) -> usize {
        self.in_objects().map(|(_, archive)| archive.bytes.len()).sum::<usize>()
            + self.definition_bytes
    }

    fn check_size(&self, problems: &mut Problems) {
        for (name, archive) in self.in_objects().filter(|(_, it)| it.bytes.len() > OBJECT_BYTES) {
            let what = name.strip_prefix("pepr-").map(|name| format!("the Pepr backend `{name}`"));
            let (what, size) = (what.unwrap_or("the module".into()), show(archive.bytes.len()));
            let message = format!("{what} is {size} compressed, and a ConfigMap holds 1 MiB");
            problems.push(Problem::general(message).with_help(USE_AN_IMAGE));
        }
    }
}

/// The bindings that have a mode, as `CAPABILITY/BINDING`.
fn rules_with_modes(descriptions: &[&Description]) -> BTreeSet<String> {
    let mut rules = BTreeSet::new();
    for capability in descriptions.iter().flat_map(|it| &it.capabilities) {
        let with_modes = (capability.bindings.iter())
            .filter(|it| it.action.phase().is_some() || it.action.generates().is_some());
        rules.extend(with_modes.map(|binding| capability.id_of(binding)));
    }
    rules
}

fn name_of(module: &Module, options: &Options, problems: &mut Problems) -> String {
    if let Some(settings) = &module.settings {
        return settings.module.clone();
    }
    // One release has one set of settings, and guessing whose could change verdicts.
    if !module.spec.backends.is_empty() {
        let problem =
            Problem::general("these paths hold several modules, and no Module to join them");
        problems.push(
            problem.with_help("write a postern.yaml that lists each Pepr module in `backends`"),
        );
    }
    options.custom_name.clone().unwrap_or_else(|| options.fallback_name.clone())
}

fn show(bytes: usize) -> String {
    format!("{} ({bytes} bytes)", ByteSize(bytes as u64))
}
