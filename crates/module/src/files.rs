//! Which files make up a module, in declared order.

use std::collections::HashSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use postern_source::{
    Document, FieldPath, Limits, Problem, Problems, list_files, read_file, read_objects,
};

use crate::definitions::is_definition;
use crate::{PEPR_PACKAGE, pepr};

/// The file that makes a folder a module folder.
pub const MODULE_FILE: &str = "postern.yaml";

/// Every name that file may have.
pub const MODULE_FILES: [&str; 2] = [MODULE_FILE, "postern.yml"];
const DEFAULT_POLICIES: &str = "policies";
const POLICY_KINDS: [&str; 5] = [
    "Capability",
    "Exception",
    "ConstraintTemplate",
    "ValidatingAdmissionPolicy",
    "MutatingAdmissionPolicy",
];

struct File {
    path: PathBuf,
    /// A folder may hold other tools' files too, but one that is named must be ours.
    in_folder: bool,
    is_policy: bool,
    /// The Module's `crds` name it. Unless it is a policy too, only its definitions are read.
    is_installed: bool,
}

/// What some paths hold.
pub(crate) struct Contents {
    pub(crate) documents: Vec<Document>,
    /// Those of `documents` that are to be installed.
    pub(crate) definitions: Vec<Document>,
    pub(crate) pepr: Vec<PeprFolder>,
}

/// A Pepr module among the paths.
pub(crate) struct PeprFolder {
    pub(crate) path: PathBuf,
    /// It was given after a module folder, and so runs after that one's backends.
    pub(crate) follows_module: bool,
}

/// The documents of every file that `paths` stand for, and the Pepr modules among them.
pub(crate) fn read(paths: &[PathBuf], limits: &Limits, problems: &mut Problems) -> Contents {
    let (files, pepr) = discover(paths, limits, problems);
    for module_file in files.iter().map(|file| &file.path).filter(|path| is_module_file(path)) {
        report_strays(module_file, &files, limits, problems);
    }
    let mut contents = Contents { documents: Vec::new(), definitions: Vec::new(), pepr };
    for File { path, in_folder, is_policy, is_installed } in files {
        let mut documents = read_objects(&path, in_folder, limits, problems);
        let definitions = documents.iter().filter(|it| is_installed && is_definition(it.value()));
        let definitions: Vec<_> = definitions.cloned().collect();
        if is_installed && !in_folder && definitions.is_empty() {
            let message = format!("`crds` names {}, which holds no definition", path.display());
            let help = "list files of CustomResourceDefinitions, in apiextensions.k8s.io/v1";
            problems.push(Problem::general(message).with_help(help));
        }
        documents.retain(|it| is_policy || is_definition(it.value()));
        contents.documents.extend(documents);
        contents.definitions.extend(definitions);
    }
    contents
}

/// Warns of policies that lie beside a module's file, where they are not read.
fn report_strays(module_file: &Path, read: &[File], limits: &Limits, problems: &mut Problems) {
    let read: HashSet<_> = read.iter().filter_map(|file| file.path.canonicalize().ok()).collect();
    let beside = fs::read_dir(module_file.with_file_name(".")).into_iter().flatten().flatten();
    let mut strays: Vec<_> = beside.map(|it| module_file.with_file_name(it.file_name())).collect();
    strays.retain(|path| {
        path.extension().is_some_and(|it| it == "yaml" || it == "yml")
            && path.is_file()
            && path.canonicalize().is_ok_and(|real| !read.contains(&real))
    });
    strays.sort();
    for path in strays {
        let mut documents = read_file(&path, limits, &mut Problems::default()).into_iter();
        if let Some(policy) = documents.find(|it| POLICY_KINDS.contains(&it.kind().unwrap_or(""))) {
            let help = format!("move it to `{DEFAULT_POLICIES}/`, or list it in `spec.policies`");
            let problem = policy
                .problem(&FieldPath::root().key("kind"), "the module does not load this file");
            problems.push(problem.with_help(help).as_warning());
        }
    }
}

/// A number that changes whenever loading `paths` could give another result. Take it before loading.
///
/// It reads the content, since times and sizes miss a quick edit and a swapped symbolic link.
pub fn fingerprint(paths: &[PathBuf]) -> u64 {
    let (mut hasher, mut problems) = (DefaultHasher::new(), Problems::default());
    let (files, pepr) = discover(paths, &Limits::default(), &mut problems);
    let packages = pepr.into_iter().map(|folder| folder.path.join(PEPR_PACKAGE));
    // A pipe can be read only once, and never changes.
    for path in files.into_iter().map(|file| file.path).chain(packages).filter(|it| it.is_file()) {
        (&path, fs::read(&path).ok()).hash(&mut hasher);
    }
    problems.len().hash(&mut hasher);
    hasher.finish()
}

/// The folder that `path` stands for, if it is one of the files that make a folder a module.
pub fn module_folder(path: &Path) -> Option<PathBuf> {
    if is_module_file(path) { path.parent().map(Into::into) } else { pepr::folder_of(path) }
}

pub(crate) fn is_module_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| MODULE_FILES.iter().any(|known| name == *known))
}

fn discover(
    paths: &[PathBuf],
    limits: &Limits,
    problems: &mut Problems,
) -> (Vec<File>, Vec<PeprFolder>) {
    let (mut files, mut pepr, mut follows_module) = (Vec::new(), Vec::new(), false);
    for path in paths {
        let in_folder = MODULE_FILES.iter().map(|name| path.join(name)).find(|file| file.is_file());
        if let Some(module_file) = in_folder.or_else(|| is_module_file(path).then(|| path.clone()))
        {
            let policies = listed_paths(&module_file, "policies", limits, problems);
            let default =
                Some(module_file.with_file_name(DEFAULT_POLICIES)).filter(|it| it.exists());
            let crds = listed_paths(&module_file, "crds", limits, problems).unwrap_or_default();
            follows_module = true;
            files.push(File {
                path: module_file,
                in_folder: false,
                is_policy: true,
                is_installed: false,
            });
            for path in policies.unwrap_or_else(|| default.into_iter().collect()) {
                files.extend(files_at(&path, false, problems));
            }
            files.extend(crds.iter().flat_map(|path| files_at(path, true, problems)));
        } else if let Some(path) = pepr::folder_of(path) {
            pepr.push(PeprFolder { path, follows_module });
        } else {
            files.extend(files_at(path, false, problems));
        }
    }
    // A file may be reached in both ways.
    let real = |file: &File| file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
    let (installed, policies): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.is_installed);
    let [installed, policies] =
        [installed, policies].map(|it| it.into_iter().map(real).collect::<HashSet<_>>());
    for file in &mut files {
        let path = real(file);
        (file.is_installed, file.is_policy) = (installed.contains(&path), policies.contains(&path));
    }
    let mut seen = HashSet::new();
    let mut is_new = |path: &Path| path.canonicalize().map_or(true, |real| seen.insert(real));
    files.retain(|file| is_new(&file.path));
    pepr.retain(|folder| is_new(&folder.path));
    (files, pepr)
}

fn files_at(path: &Path, is_installed: bool, problems: &mut Problems) -> Vec<File> {
    let found = list_files(path).map_err(|problem| problems.push(problem)).unwrap_or_default();
    let file = |file: PathBuf| File {
        in_folder: file != path,
        path: file,
        is_policy: !is_installed,
        is_installed,
    };
    found.into_iter().map(file).collect()
}

/// The paths in the Module's list `key`, if it has one. Faults in the file itself are left to the
/// reading that follows.
fn listed_paths(
    module_file: &Path,
    key: &str,
    limits: &Limits,
    problems: &mut Problems,
) -> Option<Vec<PathBuf>> {
    let folder = module_file.parent().unwrap_or(Path::new(""));
    let at = FieldPath::root().key("spec").key(key);
    let module = read_file(module_file, limits, &mut Problems::default())
        .into_iter()
        .find(|it| it.kind() == Some("Module"))?;
    at.find(module.value()).filter(|list| !list.is_null())?;
    let listed = module.parse::<Vec<String>>(&at, &mut Problems::default())?;
    let mut paths = Vec::new();
    for (index, entry) in listed.iter().enumerate() {
        let path = folder.join(entry);
        if path.exists() {
            paths.push(path);
        } else {
            let problem = module.problem(
                &at.index(index),
                format!("there is no file or folder `{}`", path.display()),
            );
            problems.push(
                problem.with_help(format!("paths are relative to the folder of {MODULE_FILE}")),
            );
        }
    }
    Some(paths)
}
