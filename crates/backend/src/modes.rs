//! Modes that an installation sets over those that backends describe.

use std::collections::HashMap;
use std::sync::Arc;

use postern_core::{Description, Mode};

/// Modes by `CAPABILITY/BINDING` or by `CAPABILITY`. The first wins. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Modes(Arc<HashMap<String, Mode>>);

impl FromIterator<(String, Mode)> for Modes {
    fn from_iter<I: IntoIterator<Item = (String, Mode)>>(modes: I) -> Self {
        Self(Arc::new(modes.into_iter().collect()))
    }
}

impl Modes {
    /// A binding that generates goes only by its own name, so that trying out a capability's
    /// validations does not stop what it generates.
    pub(crate) fn apply(&self, mut description: Description) -> Description {
        for capability in &mut description.capabilities {
            let mut bindings = std::mem::take(&mut capability.bindings);
            for binding in &mut bindings {
                let (own, of_all) =
                    (self.0.get(&capability.id_of(binding)), self.0.get(&capability.name));
                let given = match binding.action.phase() {
                    Some(_) => own.or(of_all),
                    None => own.filter(|_| binding.action.generates().is_some()),
                };
                if let Some(&mode) = given {
                    (binding.mode, binding.scan_mode) = (mode, None);
                }
            }
            capability.bindings = bindings;
        }
        description
    }
}
