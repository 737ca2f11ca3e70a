//! One rule: its condition, then its validation, mutation or generation.

use std::sync::Arc;

use postern_cel::{Footprints, Program};
use postern_core::{Action, Binding, Outcome, Phase, Queue, Settings, Verdict};
use postern_module::{Bounds, Confinement, Purpose, Selector};
use postern_source::{Document, FieldPath, Problem, Problems};

use super::existing::Grounded;
use super::generation::{self, Generation};
use super::mutation::Mutation;
use super::side_doors::SideDoors;
use super::spec::RuleSpec;
use super::{Surroundings, validation, workloads};
use crate::check::{Check, Halt, Handler, Request};
use crate::effect::{Plan, Reconciler};
use crate::expression::{Compiler, Reads, Scope, with_variables};
use crate::formats::rating;

pub(super) fn compile(
    at: &FieldPath,
    around: &Surroundings<'_>,
    problems: &mut Problems,
) -> Option<(Binding, Handler)> {
    around.document.parse_and(at, problems, |spec, problems| build(spec, at, around, problems))?
}

fn build(
    spec: RuleSpec,
    at: &FieldPath,
    around: &Surroundings<'_>,
    problems: &mut Problems,
) -> Option<(Binding, Handler)> {
    let (document, kinds) = (around.document, around.context.kinds);
    problems.extend(check_action(&spec, document, at));
    let phase = if spec.mutate.is_some() { Phase::Mutate } else { Phase::Validate };
    let purpose = if spec.generate.is_some() { Purpose::Generation } else { Purpose::Rule(phase) };
    let selector = spec.when.compile(purpose, kinds, document, &at.key("when"), problems);
    check_bounds(&spec, &selector, at, around, problems);

    let footprints = Footprints::default();
    let environment =
        with_variables(around.environment.clone(), &spec.variables, document, at, problems)
            .tracing(Some(&footprints));
    let mut compiler = Compiler { environment: &environment, document, problems };
    let condition = spec
        .when
        .condition
        .as_ref()
        .map(|source| compiler.condition(source, &at.key("when").key("condition")));
    let validation = spec.validate.and_then(|spec| {
        validation::compile(&spec, &selector, kinds, &at.key("validate"), &mut compiler)
    });
    let doors = spec.mutate.as_ref().map(|it| SideDoors::of_mutation(it, &selector, kinds));
    let reinvoke = spec.mutate.as_ref().is_some_and(|it| it.reinvoke);
    let mutation = spec
        .mutate
        .map(|spec| Mutation::compile(spec, &selector, kinds, &at.key("mutate"), &mut compiler));
    let generation = spec
        .generate
        .and_then(|spec| Generation::compile(spec, kinds, &at.key("generate"), &mut compiler));
    let condition = match condition {
        Some(compiled) => Some(compiled?),
        None => None,
    };

    let mut binding = Binding {
        description: spec.description,
        strict: spec.strict,
        mode: spec.mode,
        severity: spec.severity.or(around.capability.severity),
        category: spec.category.or_else(|| around.capability.category.clone()).unwrap_or_default(),
        on_error: spec.on_error,
        reinvoke,
        skip_finalizer_removal: selector.filter.deleting != Some(true),
        ..Binding::new(spec.name, phase, selector.filter.clone())
    };
    rating::inherit(&mut binding, &[document]);
    let handler = if let Some(action) = generation {
        let generates = Some(action.generates.clone());
        binding.action = Action::Reconcile { queue: Queue::Object, generates };
        Handler::Reconcile(match condition {
            Some(condition) => Arc::new(Conditional { condition, action }),
            None => Arc::new(action),
        })
    } else {
        let action = mutation.map(|it| Box::new(it) as Box<dyn Check>).or(validation)?;
        let check = match condition {
            Some(condition) => Box::new(Conditional { condition, action }),
            None => action,
        };
        let reads = Reads::new(&footprints);
        let doors = doors.unwrap_or_else(|| SideDoors::of_validation(&reads, &selector, kinds));
        guard(check, &mut binding, &doors, reads, around).into()
    };
    // A filter without targets has been reported.
    (!binding.filter.targets.is_empty()).then_some((binding, handler))
}

/// Opens a check's side doors, and has a validation spare rollouts and give its grounds.
fn guard(
    check: Box<dyn Check>,
    binding: &mut Binding,
    doors: &SideDoors,
    reads: Reads,
    around: &Surroundings<'_>,
) -> Box<dyn Check> {
    binding.judges_scale_by_parent = doors.include_scale();
    let check = doors.open(check, &mut binding.filter, &reads, around.context);
    if binding.action == Phase::Mutate.into() {
        return check;
    }
    let validation = workloads::spare_rollouts(check, &binding.filter, &reads);
    Box::new(Grounded { validation, reads })
}

/// Reports a rule that could act only where its capability or its module does not.
fn check_bounds(
    spec: &RuleSpec,
    selector: &Selector,
    at: &FieldPath,
    around: &Surroundings<'_>,
    problems: &mut Problems,
) {
    let (document, when) = (around.document, at.key("when"));
    if spec.generate.is_some() {
        problems.extend(generation::check_rule(spec, selector, document, at));
        let ignored_namespaces = around.bounds.settings.watch_ignored_namespaces.clone();
        let settings =
            &Settings { ignored_namespaces, gates_system_namespace: true, ..Settings::default() };
        Bounds { settings, ..around.bounds }.check_rule(selector, document, &when, problems);
    } else {
        around.bounds.check_rule(selector, document, &when, problems);
        let tested = Confinement::of_condition(spec.when.condition.as_deref().unwrap_or_default());
        problems.extend(tested.problem(around.bounds.settings, document, &when.key("condition")));
    }
}

fn check_action(spec: &RuleSpec, document: &Document, at: &FieldPath) -> Option<Problem> {
    let given = [
        ("validate", spec.validate.is_some()),
        ("mutate", spec.mutate.is_some()),
        ("generate", spec.generate.is_some()),
    ];
    let mut actions = given.into_iter().filter(|(_, is_given)| *is_given).map(|(name, _)| name);
    match (actions.next(), actions.next()) {
        (None, _) => Some(
            document
                .problem(at, "this rule does nothing")
                .with_help("give it `validate`, `mutate` or `generate`"),
        ),
        (Some(first), Some(second)) => {
            let problem = document.problem_at_key(
                &at.key(second),
                format!("a rule cannot both `{first}` and `{second}`"),
            );
            Some(problem.with_help("write two rules"))
        }
        _ => None,
    }
}

/// An action behind a `when.condition`.
struct Conditional<A> {
    condition: Program,
    action: A,
}

const IS_FALSE: &str = "condition is false";

impl<A> Conditional<A> {
    fn holds(&self, request: &Request<'_>) -> Result<bool, Halt> {
        let holds = Scope::original(request).holds(&self.condition);
        holds.map_err(|error| Halt::from(error).within("condition"))
    }
}

impl Check for Conditional<Box<dyn Check>> {
    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        match self.holds(request)? {
            true => self.action.run(request),
            false => Ok(Verdict::Skipped(IS_FALSE.into()).into()),
        }
    }
}

impl Reconciler for Conditional<Generation> {
    fn plan(&self, request: &Request<'_>) -> Result<Plan, Halt> {
        match self.holds(request)? {
            true => self.action.plan(request),
            false => Ok(Plan::Skip(IS_FALSE.into())),
        }
    }
}
