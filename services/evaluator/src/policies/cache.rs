//! Compiled documents, by the hash of their content.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use postern_core::Needs;
use postern_source::{Document, Problems};
use sha2::{Digest, Sha256};

use super::CompileContext;

type Hash = [u8; 32];

/// A plain function, so that it can capture nothing that the hash leaves out.
pub(crate) type Compile<T> = fn(&Document, &CompileContext<'_>, &mut Problems) -> Option<T>;

/// Holds what the latest revision uses, and so little that the policies in force do not.
#[derive(Default)]
pub(crate) struct CompileCache {
    context: Hash,
    /// The revision before, while another is compiled.
    previous: HashMap<(TypeId, Hash), Entry>,
    current: RefCell<HashMap<(TypeId, Hash), Entry>>,
    misses: Cell<usize>,
}

#[derive(Clone)]
struct Entry {
    compiled: Arc<dyn Any + Send + Sync>,
    needs: Needs,
}

impl CompileCache {
    /// Starts a revision. `documents` hold the definitions of the context's kinds.
    pub(super) fn begin<'d>(
        &mut self,
        context: &CompileContext<'_>,
        documents: impl Iterator<Item = &'d Document>,
    ) {
        let mut hasher = Sha256::new();
        hasher.update(format!("{:?} {}", context.settings, context.has_cluster));
        hasher.update(format!("{:?}", context.kinds.custom_workloads()));
        for definition in documents.filter(|it| it.kind() == Some("CustomResourceDefinition")) {
            hasher.update(definition.value().to_string());
        }
        let (hash, latest) = (hasher.finalize().into(), self.current.take());
        let previous = if hash == self.context { latest } else { HashMap::new() };
        *self = Self { context: hash, previous, ..Self::default() };
    }

    /// Forgets what the revision has not used.
    pub(super) fn end(&mut self) {
        self.previous = HashMap::new();
    }

    /// How many documents the latest revision had to compile.
    pub(crate) fn misses(&self) -> usize {
        self.misses.get()
    }

    /// What `compile` makes of a document. Each `T` must have only one such function.
    pub(crate) fn get<T: Any + Send + Sync>(
        &self,
        document: &Document,
        context: &CompileContext<'_>,
        problems: &mut Problems,
        compile: Compile<T>,
    ) -> Option<Arc<T>> {
        let key = (TypeId::of::<T>(), Sha256::digest(document.value().to_string()).into());
        if let Some(entry) = self.previous.get(&key) {
            context.include(&entry.needs);
            self.current.borrow_mut().insert(key, entry.clone());
            return entry.compiled.clone().downcast().ok();
        }
        self.misses.update(|count| count + 1);
        let apart = CompileContext::new(context.kinds, context.settings, context.has_cluster);
        let before = problems.len();
        let compiled = Arc::new(compile(document, &apart, problems)?);
        let needs = apart.needs();
        context.include(&needs);
        // A problem names a file and a line, which may change while the content does not.
        if problems.len() == before {
            self.current.borrow_mut().insert(key, Entry { compiled: compiled.clone(), needs });
        }
        Some(compiled)
    }
}
