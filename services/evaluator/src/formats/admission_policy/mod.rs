//! Kubernetes' ValidatingAdmissionPolicy and MutatingAdmissionPolicy, with their bindings.
//!
//! A policy is a capability, and each of its bindings a binding.

pub(super) mod cel;
mod mutating;
mod shared;
#[cfg(test)]
mod tests;
mod validating;

use std::collections::HashMap;

use mutating::MutatingPolicy;
use postern_source::{Document, Problems};
use shared::{Parameters, Policy};
use validating::ValidatingPolicy;

use super::{Compiled, Format, Sources};

pub(super) struct AdmissionPolicies;

impl Format for AdmissionPolicies {
    fn claims(&self, document: &Document, sources: &Sources<'_>) -> bool {
        ValidatingPolicy::owns(document)
            || MutatingPolicy::owns(document)
            || shared::is_parameter(document, sources)
    }

    fn compile(&self, sources: &Sources<'_>, problems: &mut Problems) -> Vec<Compiled> {
        let parameters = Parameters::beside_policies(sources, problems);
        let mut compiled = shared::compile::<MutatingPolicy>(sources, &parameters, problems);
        let mutating: HashMap<_, _> =
            compiled.iter().map(|it| it.capability.name.clone()).zip(0_usize..).collect();
        // Namesakes are one capability. It stands where the mutating one does, whose order counts.
        for validating in shared::compile::<ValidatingPolicy>(sources, &parameters, problems) {
            match mutating.get(&validating.capability.name).and_then(|&at| compiled.get_mut(at)) {
                Some(namesake) => {
                    namesake.bindings.extend(validating.bindings);
                    namesake.incomplete |= validating.incomplete;
                }
                None => compiled.push(validating),
            }
        }
        compiled
    }
}
