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
    /// Only validations and mutations have a mode.
    pub(crate) fn apply(&self, mut description: Description) -> Description {
        for capability in &mut description.capabilities {
            let mut bindings = std::mem::take(&mut capability.bindings);
            for binding in bindings.iter_mut().filter(|it| it.action.phase().is_some()) {
                let given = self.0.get(&capability.id_of(binding)).or(self.0.get(&capability.name));
                if let Some(&mode) = given {
                    (binding.mode, binding.scan_mode) = (mode, None);
                }
            }
            capability.bindings = bindings;
        }
        description
    }
}
