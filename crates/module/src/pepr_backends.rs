//! Pepr modules as backends of a module, whether `-p` names them or its Module document does.

use postern_source::{FieldPath, Problem, Problems};

use crate::files::PeprFolder;
use crate::module::revision_of;
use crate::{Module, PEPR_ENTRY, PeprPackage};

pub(crate) fn add(module: &mut Module, given: &[PeprFolder], problems: &mut Problems) {
    read_listed(module);
    let mut leading = 0;
    for PeprFolder { path, follows_module } in given {
        let Some(package) = PeprPackage::read(path, problems) else { continue };
        let backends = &mut module.spec.backends;
        if backends.iter().any(|backend| backend.name == package.name) {
            let message = format!("there are two backends named `{}`", package.name);
            let problem =
                package.document.problem(&FieldPath::root().key("pepr").key("uuid"), message);
            problems.push(problem.with_help("give each Pepr module once, with a uuid of its own"));
            continue;
        }
        backends.insert(if *follows_module { backends.len() } else { leading }, package.backend());
        leading += usize::from(!follows_module);
        module.pepr.insert(package.name.clone(), package);
    }
    warn_of_unlisted(module, problems);
    if !module.pepr.is_empty() {
        settle(module);
    }
}

/// Faults are left to whoever runs the backend: a gateway needs none of its files.
fn read_listed(module: &mut Module) {
    for backend in &mut module.spec.backends {
        let folder = backend.pepr.as_ref().map(|folder| module.folder.join(folder));
        if let Some(package) =
            folder.and_then(|it| PeprPackage::read(&it, &mut Problems::default()))
        {
            backend.rbac.extend(package.backend().rbac);
            module.pepr.insert(backend.name.clone(), PeprPackage { listed: true, ..package });
        }
    }
}

fn warn_of_unlisted(module: &Module, problems: &mut Problems) {
    let entry = module.folder.join(PEPR_ENTRY);
    let has_pepr = module.spec.backends.iter().any(|backend| backend.pepr.is_some());
    if module.source.is_some() && !has_pepr && entry.is_file() {
        let problem = Problem::in_file(&entry.to_string_lossy(), "this Pepr module does not run");
        problems.push(problem.with_help("add {name: NAME, pepr: .} to `backends`").as_warning());
    }
}

/// A Pepr module by itself is the module. Beside other policies, its settings are only its own.
fn settle(module: &mut Module) {
    let packages: Vec<_> = module.pepr.values().collect();
    let documents: Vec<_> = packages.iter().map(|package| package.document.clone()).collect();
    module.revision = revision_of(&module.revision, &documents, &[]);
    if let Some(settings) = &mut module.settings {
        let longest = packages.iter().filter_map(|package| package.timeout_seconds()).max();
        module.spec.webhook_timeout = module.spec.webhook_timeout.or(longest);
        *settings = module.spec.settings(&settings.module);
    } else if let ([package], []) = (&packages[..], &module.documents[..]) {
        let backends = std::mem::take(&mut module.spec.backends);
        module.spec = package.spec(&Default::default());
        module.spec.backends = backends;
        module.settings = Some(module.spec.settings(&package.name));
        module.folder = package.folder.clone();
    }
}
