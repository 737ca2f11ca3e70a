//! Turns a backend into a description and the callbacks behind it. The caller checks the description.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use postern_core::{Action, Description, Filter, Phase};
use postern_module::Purpose;
use postern_schema::Kinds;
use postern_source::{FieldPath, Problems, read_bytes};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::when::{Declared, Terms};
use crate::engine::{Callback, Hooks, Registered};
use crate::{Backend, Capability, Context, Run};

/// Everything that keeps a backend from being described as it was written, one fault a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct InvalidBackend(Vec<String>);

/// A backend, ready to serve.
#[derive(Default)]
pub(crate) struct Compiled {
    pub(crate) description: Description,
    pub(crate) kinds: Kinds,
    pub(crate) hooks: Hooks,
    /// By id. A mutation and a validation may share one, so mutations stand apart.
    pub(crate) mutations: HashMap<String, Registered>,
    pub(crate) others: HashMap<String, Registered>,
    /// By id, each with its capability's name.
    pub(crate) schedules: HashMap<String, (Arc<str>, Callback<Run, ()>)>,
    pub(crate) on_ready: Vec<(Arc<str>, Callback<Context, ()>)>,
}

impl Backend {
    /// `salt` stands for the code behind the description, in the revision.
    pub(crate) fn compile(self, salt: &str) -> Result<Compiled, InvalidBackend> {
        let mut compiler = Compiler::default();
        let timeout = self.settings.timeout;
        if timeout.is_zero() || timeout.subsec_nanos() != 0 {
            let what = format!("its timeout is {timeout:?}; use whole seconds, from 1 to 30");
            compiler.fault("the backend", what);
        }
        for definition in
            self.capabilities.iter().flat_map(|it| it.known.iter().chain(&it.definitions))
        {
            if let Err(error) = compiler.compiled.kinds.add_crd(&json!(definition)) {
                compiler.fault("a CustomResourceDefinition", error);
            }
        }
        let definitions = self.capabilities.iter().flat_map(|it| &it.definitions);
        compiler.compiled.description = Description {
            settings: self.settings,
            definitions: definitions.map(|it| json!(it).to_string().into()).collect(),
            field_manager: self.name.to_owned(),
            strict: true,
            ..Description::default()
        };
        self.capabilities.into_iter().for_each(|capability| compiler.capability(capability));
        let Compiler { mut compiled, faults } = compiler;
        if !faults.is_empty() {
            return Err(InvalidBackend(faults));
        }
        let needs = &mut compiled.description.needs;
        needs.reads.sort();
        needs.reads.dedup();
        needs.access.sort();
        needs.access.dedup();
        let content = format!("{:?} {salt:?}", compiled.description);
        compiled.description.revision = hex::encode(Sha256::digest(content));
        Ok(Compiled { hooks: self.hooks, ..compiled })
    }
}

#[derive(Default)]
struct Compiler {
    compiled: Compiled,
    faults: Vec<String>,
}

impl Compiler {
    fn fault(&mut self, place: &str, what: impl std::fmt::Display) {
        self.faults.push(format!("{place}: {what}"));
    }

    fn capability(&mut self, capability: Capability) {
        let Capability { mut head, bindings, schedules, on_ready, needs, .. } = capability;
        let name: Arc<str> = head.name.as_str().into();
        let mut names: HashSet<_> = bindings.iter().filter_map(|it| it.name.clone()).collect();
        for mut declared in bindings {
            let action = declared.binding.action.as_str();
            declared.binding.name = (declared.name.take())
                .unwrap_or_else(|| default_name(action, &declared.terms, &mut names));
            let (id, mappers) =
                (head.id_of(&declared.binding), std::mem::take(&mut declared.mappers));
            let stem = format!("{}.watches", declared.binding.name);
            self.binding(&mut head, declared, None);
            for mut mapper in mappers {
                mapper.binding.name = default_name(&stem, &mapper.terms, &mut names);
                self.binding(&mut head, mapper, Some(id.clone()));
            }
        }
        for (schedule, callback) in schedules {
            let id = format!("{name}/{}", schedule.0.name);
            if let Some(fault) = schedule.fault() {
                self.fault(&format!("schedule {id:?}"), fault);
            }
            self.compiled.schedules.insert(id, (name.clone(), callback));
            head.schedules.push(schedule.0);
        }
        self.compiled.on_ready.extend(on_ready.into_iter().map(|hook| (name.clone(), hook)));
        let description = &mut self.compiled.description;
        description.needs.reads.extend(needs.reads);
        description.needs.access.extend(needs.access);
        description.capabilities.push(head);
    }

    fn binding(
        &mut self,
        capability: &mut postern_core::Capability,
        declared: Declared,
        enqueues_for: Option<String>,
    ) {
        let Declared { terms, mut binding, handler, .. } = declared;
        let id = capability.id_of(&binding);
        let mutates = binding.action == Phase::Mutate.into();
        let skips_owned = mutates && terms.kind == "workloads";
        binding.filter =
            self.filter(&format!("binding {id:?}"), terms, &binding.action).unwrap_or_default();
        binding.skip_finalizer_removal =
            binding.action.phase().is_some() && binding.filter.deleting.is_none();
        capability.bindings.push(binding.clone());
        let (capability, binding) = (capability.name.as_str().into(), Arc::new(binding));
        let table = if mutates { &mut self.compiled.mutations } else { &mut self.compiled.others };
        table.insert(id, Registered { capability, binding, enqueues_for, skips_owned, handler });
    }

    /// Reads the terms as the `when` of a rule, which gives them the same defaults.
    fn filter(&mut self, place: &str, mut terms: Terms, action: &Action) -> Option<Filter> {
        match action {
            Action::Watch => drop(terms.events.get_or_insert(vec!["create", "update", "delete"])),
            // A finalizer follows its object from creation to deletion, whatever the events.
            Action::Finalize { .. } => terms.events = None,
            _ => {}
        }
        let purpose = action.phase().map_or(Purpose::Generation, Purpose::Rule);
        let (text, mut problems) = (json!({"when": terms}).to_string(), Problems::default());
        let when: postern_module::When =
            serde_json::from_value(json!(terms)).map_err(|error| self.fault(place, error)).ok()?;
        let read = read_bytes("backend.json", text.as_bytes(), &Default::default(), &mut problems);
        let (kinds, at) = (&self.compiled.kinds, FieldPath::root().key("when"));
        let selector = read.first().map(|it| when.compile(purpose, kinds, it, &at, &mut problems));
        // Its only warning is of a mutation that changes nothing.
        for problem in problems.iter() {
            let help = problem.help().map(|help| format!("; {help}")).unwrap_or_default();
            self.fault(place, format!("{}{help}", problem.message()));
        }
        selector.map(|selector| selector.filter)
    }
}

/// `STEM-KIND`, with a number from the second on. It does not depend on other kinds' bindings.
fn default_name(stem: &str, terms: &Terms, taken: &mut HashSet<String>) -> String {
    let kind = terms.kind.rsplit('/').next().unwrap_or_default();
    let stem = format!("{stem}-{}", kind.to_lowercase().replace('*', "any"));
    let mut name = stem.clone();
    for number in 2.. {
        if taken.insert(name.clone()) {
            break;
        }
        name = format!("{stem}-{number}");
    }
    name
}
