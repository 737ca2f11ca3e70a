//! Whose generated objects a preview is about.

use crate::Context;
use crate::handlers::Identity;
use crate::handlers::generate::mark::{Install, MODULE_LABEL, Mark, selector};

pub(crate) enum Whose {
    /// A watcher's own.
    Install(Install),
    /// Those of the module with this name, in whichever namespace its watcher runs.
    Module(String),
    /// Those of any module without a name. Its marks name its watcher's namespace.
    Unnamed,
}

impl Whose {
    pub(crate) fn watcher(context: &Context) -> Self {
        Self::Install(Install::of(&Identity::of(context)))
    }

    pub(crate) fn module(name: &str) -> Self {
        if name.is_empty() { Self::Unnamed } else { Self::Module(name.to_owned()) }
    }

    pub(super) fn selector(&self) -> String {
        match self {
            Self::Install(Install { module, .. }) | Self::Module(module) => selector(module),
            Self::Unnamed => MODULE_LABEL.to_owned(),
        }
    }

    pub(super) fn owns(&self, mark: &Mark) -> bool {
        match self {
            Self::Install(Install { module, name }) => mark.may_be_of(module, name),
            Self::Module(module) => mark.module == *module,
            Self::Unnamed => mark.install.split('/').next() == Some(&mark.module),
        }
    }

    /// The install that would act on an object with this mark.
    pub(super) fn install(&self, mark: Option<Mark>) -> Install {
        match (self, mark.filter(|mark| self.owns(mark))) {
            (Self::Install(install), _) => install.clone(),
            (_, Some(mark)) => Install { module: mark.module, name: mark.install },
            (Self::Module(module), None) => Install { module: module.clone(), name: String::new() },
            (Self::Unnamed, None) => Install { module: "default".into(), name: String::new() },
        }
    }
}
