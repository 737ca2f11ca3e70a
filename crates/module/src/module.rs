use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use postern_core::Settings;
use postern_schema::Kinds;
use postern_source::{Document, FieldPath, Limits, Problem, Problems, nearest};
use sha2::{Digest, Sha256};

use crate::manifest::name_path;
use crate::{
    API_VERSION, DeclaredException, ModuleSpec, PeprPackage, files, pepr_backends, workloads,
};

const OWN_KINDS: [&str; 5] = ["Module", "Capability", "Exception", "Test", "Store"];

/// What some `-p` paths hold.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The Module document's admission settings, if there is one.
    pub settings: Option<Settings>,
    /// All of the Module document, or the defaults.
    pub spec: ModuleSpec,
    /// The Module document, if there is one.
    pub source: Option<Document>,
    /// What the paths of its backends are relative to.
    pub folder: PathBuf,
    /// The package.json of each `pepr` backend, by the backend's name, where that can be read.
    pub pepr: BTreeMap<String, PeprPackage>,
    /// In declared order.
    pub exceptions: Vec<DeclaredException>,
    /// The built-in kinds, and those whose definitions are in the module or its context.
    pub kinds: Kinds,
    /// Every other document but tests, in declared order: policies, and the objects beside them.
    pub documents: Vec<Document>,
    /// Those of `documents` that the Module's `crds` name.
    pub crds: Vec<Document>,
    /// A hash of the content. Paths, comments and layout do not count, so replicas agree.
    pub revision: String,
    /// Set by a caller that cannot tell which backends run beside it, since a gateway's flags decide.
    pub may_have_unlisted_backends: bool,
}

impl Module {
    /// Reads module folders, policy folders and policy files. `context` holds cluster objects.
    ///
    /// After an error the result serves only to find more errors: check [`Problems::has_errors`].
    pub fn load(
        paths: &[PathBuf],
        context: &[Document],
        limits: &Limits,
        problems: &mut Problems,
    ) -> Self {
        let files::Contents { documents, definitions, pepr } = files::read(paths, limits, problems);
        if documents.is_empty() && pepr.is_empty() && !problems.has_errors() {
            let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
            let problem =
                Problem::general(format!("no policies were found in {}", paths.join(", ")));
            problems.push(problem.with_help("give `-p` a module folder, or policy files"));
        }
        let mut module = Self::from_documents(documents, context, problems);
        module.crds = definitions;
        if !problems.has_errors() {
            module.definitions([], problems);
        }
        pepr_backends::add(&mut module, &pepr, problems);
        module
    }

    /// Like [`Self::load`], for documents that are already read.
    pub fn from_documents(
        mut documents: Vec<Document>,
        context: &[Document],
        problems: &mut Problems,
    ) -> Self {
        let mut module = Self {
            kinds: kinds_in(context.iter().chain(&documents), problems),
            // Another release may give the same files other bindings.
            revision: revision_of(env!("CARGO_PKG_VERSION"), &documents, context),
            ..Self::default()
        };
        let mut first_of = HashMap::new();
        // The Module says what `workloads` means in the others.
        documents.sort_by_key(|document| document.kind() != Some("Module"));
        for document in documents {
            match own_kind(&document, problems) {
                Some("Module") if is_first(&mut first_of, "Module".into(), &document, problems) => {
                    module.spec = ModuleSpec::read(&document, problems);
                    workloads::declare(
                        &module.spec.workloads,
                        &mut module.kinds,
                        &document,
                        problems,
                    );
                    module.settings =
                        Some(module.spec.settings(document.name().unwrap_or_default()));
                    module.folder =
                        Path::new(document.file_name()).parent().unwrap_or(Path::new("")).into();
                    module.source = Some(document);
                }
                Some("Exception") => {
                    let what = format!("Exception named `{}`", document.name().unwrap_or_default());
                    is_first(&mut first_of, what, &document, problems);
                    module.exceptions.extend(DeclaredException::read(
                        &document,
                        &module.kinds,
                        problems,
                    ));
                }
                Some("Capability") => module.documents.push(document),
                None if !is_gator_suite(&document) => module.documents.push(document),
                _ => {}
            }
        }
        let own = module.documents.iter().filter_map(Document::name).collect();
        module.exceptions.iter().for_each(|exception| exception.check_condition(&own, problems));
        module
    }
}

/// The kind of a document that is Postern's, or was meant to be. A slip in its `apiVersion` or
/// `kind` is an error, lest a policy pass for some other object and be ignored.
fn own_kind<'d>(document: &'d Document, problems: &mut Problems) -> Option<&'d str> {
    let (version, kind) = (document.api_version()?, document.kind()?);
    let resembles_ours =
        version.to_lowercase().starts_with("postern") || nearest(version, [API_VERSION]).is_some();
    if !resembles_ours && (version.contains('.') || !OWN_KINDS.contains(&kind)) {
        return None;
    }
    if version != API_VERSION {
        let problem = document.problem(
            &FieldPath::root().key("apiVersion"),
            format!("unknown apiVersion `{version}`"),
        );
        problems.push(problem.with_help(format!("this release reads `{API_VERSION}`")));
        return Some("");
    }
    if !OWN_KINDS.contains(&kind) {
        let help = match nearest(kind, OWN_KINDS) {
            Some(known) => format!("did you mean `{known}`?"),
            None => format!("the kinds are {}", OWN_KINDS.join(", ")),
        };
        problems.push(
            document
                .problem(&FieldPath::root().key("kind"), format!("unknown kind `{kind}`"))
                .with_help(help),
        );
    }
    Some(kind)
}

fn is_gator_suite(document: &Document) -> bool {
    document.api_version().is_some_and(|version| version.starts_with("test.gatekeeper.sh/"))
}

fn is_first(
    seen: &mut HashMap<String, String>,
    what: String,
    document: &Document,
    problems: &mut Problems,
) -> bool {
    if let Some(first) = seen.get(&what) {
        let problem = document.problem(&name_path(), format!("this is a second {what}"));
        problems.push(problem.with_help(format!("the first is at {first}; keep one")));
        return false;
    }
    seen.insert(what, format!("{}:{}", document.file_name(), document.line()));
    true
}

fn kinds_in<'d>(documents: impl Iterator<Item = &'d Document>, problems: &mut Problems) -> Kinds {
    let mut kinds = Kinds::builtin();
    for definition in
        documents.filter(|document| document.kind() == Some("CustomResourceDefinition"))
    {
        if let Err(error) = kinds.add_crd(definition.value()) {
            problems.push(definition.problem(&FieldPath::root(), error.to_string()));
        }
    }
    kinds
}

pub(crate) fn revision_of(base: &str, documents: &[Document], context: &[Document]) -> String {
    let mut hasher = Sha256::new_with_prefix(base);
    for (role, documents) in [("module", documents), ("context", context)] {
        hasher.update(role);
        documents.iter().for_each(|document| hasher.update(document.value().to_string()));
    }
    hex::encode(hasher.finalize().get(..12).unwrap_or_default())
}
