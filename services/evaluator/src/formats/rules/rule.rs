//! One rule: its condition, then its validation or mutation.

use postern_cel::Program;
use postern_core::{Binding, Outcome, Phase, Verdict};
use postern_module::Purpose;
use postern_source::{Document, FieldPath, Problem, Problems};

use super::mutation::Mutation;
use super::spec::RuleSpec;
use super::{Surroundings, validation};
use crate::check::{Check, Halt, Request};
use crate::expression::{Compiler, Scope, with_variables};

pub(super) fn compile(
    at: &FieldPath,
    around: &Surroundings<'_>,
    problems: &mut Problems,
) -> Option<(Binding, Box<dyn Check>)> {
    around.document.parse_and(at, problems, |spec, problems| build(spec, at, around, problems))?
}

fn build(
    spec: RuleSpec,
    at: &FieldPath,
    around: &Surroundings<'_>,
    problems: &mut Problems,
) -> Option<(Binding, Box<dyn Check>)> {
    let (document, kinds) = (around.document, &around.sources.module.kinds);
    problems.extend(check_action(&spec, document, at));
    let phase = if spec.mutate.is_some() { Phase::Mutate } else { Phase::Validate };
    let selector =
        spec.when.compile(Purpose::Rule(phase), kinds, document, &at.key("when"), problems);
    around.bounds.check_rule(&selector, document, &at.key("when"), problems);

    let environment =
        with_variables(around.environment.clone(), &spec.variables, document, at, problems);
    let mut compiler = Compiler { environment: &environment, document, problems };
    let condition = spec
        .when
        .condition
        .as_ref()
        .map(|source| compiler.condition(source, &at.key("when").key("condition")));
    let validation = spec.validate.and_then(|spec| {
        validation::compile(&spec, &selector, kinds, &at.key("validate"), &mut compiler)
    });
    let mutation = spec
        .mutate
        .map(|spec| Mutation::compile(spec, &selector, kinds, &at.key("mutate"), &mut compiler));

    let action = mutation.map(|mutation| Box::new(mutation) as Box<dyn Check>).or(validation)?;
    let check = match condition {
        Some(condition) => Box::new(Conditional { condition: condition?, action }),
        None => action,
    };
    let binding = Binding {
        mode: spec.mode,
        on_error: spec.on_error,
        skip_finalizer_removal: selector.filter.deleting != Some(true),
        ..Binding::new(spec.name, phase, selector.filter)
    };
    // A filter without targets has been reported.
    (!binding.filter.targets.is_empty()).then_some((binding, check))
}

fn check_action(spec: &RuleSpec, document: &Document, at: &FieldPath) -> Option<Problem> {
    if spec.generate.is_some() {
        let problem =
            document.problem_at_key(&at.key("generate"), "`generate` is not supported yet");
        return Some(problem.with_help("it needs the watcher, which this release does not have"));
    }
    match (&spec.validate, &spec.mutate) {
        (None, None) => Some(
            document
                .problem(at, "this rule does nothing")
                .with_help("give it `validate` or `mutate`"),
        ),
        (Some(_), Some(_)) => {
            let problem = document
                .problem_at_key(&at.key("mutate"), "a rule cannot both `validate` and `mutate`");
            Some(problem.with_help("write two rules"))
        }
        _ => None,
    }
}

/// An action behind a `when.condition`.
struct Conditional {
    condition: Program,
    action: Box<dyn Check>,
}

impl Check for Conditional {
    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        if Scope::original(request)
            .holds(&self.condition)
            .map_err(|error| Halt::from(error).within("condition"))?
        {
            self.action.run(request)
        } else {
            Ok(Verdict::Skipped("condition is false".into()).into())
        }
    }
}
