//! The policy formats, a folder each.

mod admission_policy;
mod envelope;
mod gatekeeper;
mod left_out;
mod pod_security;
mod rating;
mod rules;
#[cfg(test)]
mod toy;
mod unclaimed;

use std::any::Any;
use std::sync::Arc;

use postern_core::{Binding, Capability};
use postern_module::Module;
use postern_source::{Document, Problems};
pub use rules::CapabilitySpec;

use crate::Options;
use crate::check::Handler;
use crate::policies::{Compile, CompileCache, CompileContext};

/// What formats compile from.
pub(crate) struct Sources<'a> {
    pub(crate) module: &'a Module,
    pub(crate) options: &'a Options,
    pub(crate) context: &'a CompileContext<'a>,
    pub(crate) cache: &'a CompileCache,
}

impl Sources<'_> {
    /// Compiles one document apart from the others, or finds it compiled in the revision before.
    /// What joins documents, such as a binding to its policy, is done anew for each revision.
    pub(crate) fn compile<T: Any + Send + Sync>(
        &self,
        document: &Document,
        problems: &mut Problems,
        compile: Compile<T>,
    ) -> Option<Arc<T>> {
        self.cache.get(document, self.context, problems, compile)
    }

    /// The module's documents, each with its position in declared order.
    fn documents(&self) -> impl Iterator<Item = (usize, &Document)> {
        self.module.documents.iter().enumerate()
    }
}

/// One capability, compiled.
pub(crate) struct Compiled {
    /// Its `bindings` stay empty; they are beside their handlers below.
    pub(crate) capability: Capability,
    pub(crate) bindings: Vec<(Binding, Handler)>,
    /// Some of its bindings had errors, and were left out.
    pub(crate) incomplete: bool,
    /// The document that names it, and that document's position.
    pub(crate) document: Document,
    position: usize,
}

trait Format {
    /// Whether a document is one of this format's, or data that one of those refers to.
    fn claims(&self, document: &Document, sources: &Sources<'_>) -> bool;

    fn compile(&self, sources: &Sources<'_>, problems: &mut Problems) -> Vec<Compiled>;
}

const FORMATS: &[&dyn Format] = &[
    &rules::Rules,
    &admission_policy::AdmissionPolicies,
    &gatekeeper::Gatekeeper,
    #[cfg(test)]
    &toy::Toy,
];

/// Compiles every format's documents into capabilities, in declared order.
pub(crate) fn compile(sources: &Sources<'_>, problems: &mut Problems) -> Vec<Compiled> {
    let mut compiled: Vec<_> =
        FORMATS.iter().flat_map(|format| format.compile(sources, problems)).collect();
    compiled.sort_by_key(|capability| capability.position);
    for (_, document) in sources.documents() {
        if !FORMATS.iter().any(|format| format.claims(document, sources)) {
            problems.extend(unclaimed::report(document, &sources.module.kinds));
        }
    }
    compiled
}
