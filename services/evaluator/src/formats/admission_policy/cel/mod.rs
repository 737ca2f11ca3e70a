//! CEL as the API server runs it in admission policies. Gatekeeper's CEL engine is the same.

mod conditions;
mod inputs;
mod validations;
mod variables;

pub(crate) use conditions::{ConditionSpec, Conditions};
pub(crate) use inputs::{Inputs, environment};
use postern_cel::{EvalError, Program, Type};
use postern_source::FieldPath;
pub(crate) use validations::{Objection, Reason, ValidationSpec, Validations};
pub(crate) use variables::with_variables;

use crate::check::Halt;
use crate::expression::Compiler;

/// Compiles an expression whose type must be one of `wanted`. The API server takes no `dyn` for it.
pub(crate) fn compile_as(
    source: &str,
    wanted: &[Type],
    at: &FieldPath,
    compiler: &mut Compiler<'_>,
) -> Option<Program> {
    let program = compiler.expression(source, at)?;
    let found = program.result_type();
    if !wanted.contains(found) {
        let names: Vec<_> = wanted.iter().map(Type::to_string).collect();
        let message = format!("must evaluate to {} but got {found}", names.join(" or "));
        let problem = compiler.document.problem(at, message);
        compiler.problems.push(match (found, wanted) {
            (Type::Dyn, [Type::Bool]) => problem.with_help("compare it: `... == true`"),
            (Type::Dyn, [Type::String, ..]) => problem.with_help("convert it: `string(...)`"),
            _ => problem,
        });
    }
    Some(program)
}

/// The API server's words for an expression's error. Only the deadline ends the binding.
pub(crate) fn describe(program: &Program, error: EvalError) -> Result<String, Halt> {
    match error {
        EvalError::DeadlinePassed => Err(Halt::OutOfTime),
        error => Ok(format!("expression '{}' resulted in error: {error}", program.source())),
    }
}

/// Once a list of expressions has used up its budget, none of their results counts.
pub(crate) fn check_total(budget: &postern_cel::Budget) -> Result<(), Halt> {
    const CAUSE: &str = "validation failed due to running out of cost budget, no further validation rules will be run";
    if budget.is_used_up() { Err(Halt::Failed(CAUSE.into())) } else { Ok(()) }
}
