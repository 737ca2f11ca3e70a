//! `matchConditions`.

use std::collections::HashSet;

use postern_cel::{Evaluation, Program, Type};
use postern_module::is_qualified_name;
use postern_source::FieldPath;
use serde::Deserialize;

use super::{Inputs, compile_as, describe};
use crate::check::Halt;
use crate::expression::Compiler;

const MOST_CONDITIONS: usize = 64;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConditionSpec {
    name: String,
    expression: String,
}

/// Conditions that must all hold for a policy to apply.
pub(crate) struct Conditions(Vec<(String, Program)>);

impl Conditions {
    /// Compiles the list that stands at `at`.
    pub(crate) fn compile(
        specs: &[ConditionSpec],
        at: &FieldPath,
        compiler: &mut Compiler<'_>,
    ) -> Self {
        let document = compiler.document;
        if specs.len() > MOST_CONDITIONS {
            let message = format!("there may be at most {MOST_CONDITIONS} match conditions");
            compiler.problems.push(document.problem_at_key(at, message));
        }
        let (mut conditions, mut names) = (Vec::new(), HashSet::new());
        for (index, ConditionSpec { name, expression }) in specs.iter().enumerate() {
            let at = at.index(index);
            if !is_qualified_name(name) {
                let problem = document
                    .problem(&at.key("name"), format!("`{name}` is not a valid condition name"));
                compiler.problems.push(problem.with_help("write it like a label's key"));
            } else if !names.insert(name) {
                let message = format!("there are two match conditions named `{name}`");
                compiler.problems.push(document.problem(&at.key("name"), message));
            }
            let program = compile_as(expression, &[Type::Bool], &at.key("expression"), compiler);
            conditions.extend(program.map(|program| (name.clone(), program)));
        }
        Self(conditions)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The name of the first condition that is false. That outweighs any error in the others.
    pub(crate) fn first_false<'a>(&'a self, inputs: Inputs<'a>) -> Result<Option<&'a str>, Halt> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let inputs = Inputs { sees_namespace: false, ..inputs };
        let mut evaluation = Evaluation::new(&inputs);
        // The API server gives them 2,500,000 in all, where one expression has 1,000,000.
        let total = inputs.request.limits.cel_cost.saturating_mul(5) / 2;
        let mut budget = inputs.request.cel_budget().with_total_limit(total);
        let mut errors = Vec::new();
        for (name, program) in &self.0 {
            match program.test(&mut evaluation, &mut budget) {
                Ok(true) => {}
                Ok(false) => return Ok(Some(name)),
                Err(error) => errors.push(describe(program, error)?),
            }
            super::check_total(&budget)?;
        }
        match errors.as_slice() {
            [] => Ok(None),
            [only] => Err(Halt::Failed(only.clone())),
            several => Err(Halt::Failed(format!("[{}]", several.join(", ")))),
        }
    }
}
