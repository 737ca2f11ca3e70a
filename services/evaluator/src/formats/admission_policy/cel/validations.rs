//! `validations`.

use postern_cel::{Budget, EvalError, Evaluation, Program, Type};
use postern_source::FieldPath;
use serde::Deserialize;

use super::{Inputs, check_total, compile_as, describe};
use crate::check::Halt;
use crate::expression::Compiler;

/// The API server drops a computed message that has more bytes.
const LONGEST_MESSAGE: usize = 5 * 1024;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ValidationSpec {
    expression: String,
    #[serde(default)]
    pub(crate) message: String,
    #[serde(default)]
    message_expression: String,
    #[serde(default)]
    reason: Reason,
}

/// The `StatusReason` of a denial.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub(crate) enum Reason {
    Forbidden,
    #[default]
    Invalid,
    RequestEntityTooLarge,
}

impl Reason {
    pub(crate) fn code(self) -> u16 {
        match self {
            Self::Forbidden => 403,
            Self::Invalid => 422,
            Self::RequestEntityTooLarge => 413,
        }
    }
}

/// A validation that did not hold.
#[derive(Debug)]
pub(crate) struct Objection {
    pub(crate) message: String,
    pub(crate) reason: Reason,
    /// The expression gave no answer, and `message` is the cause.
    pub(crate) is_error: bool,
}

impl Objection {
    pub(crate) fn error(cause: String) -> Self {
        Self { message: cause, reason: Reason::Invalid, is_error: true }
    }
}

/// Expressions that must all be true.
pub(crate) struct Validations(Vec<Validation>);

struct Validation {
    expression: Program,
    message_expression: Option<Program>,
    /// For when there is no `message_expression`, or it gives nothing usable.
    message: String,
    reason: Reason,
}

impl Validations {
    /// Compiles the list that stands at `at`.
    pub(crate) fn compile(
        specs: &[ValidationSpec],
        at: &FieldPath,
        compiler: &mut Compiler<'_>,
    ) -> Self {
        let compile = |(index, spec)| Validation::compile(spec, &at.index(index), compiler);
        Self(specs.iter().enumerate().filter_map(compile).collect())
    }

    /// Runs them all. An error in one leaves the others to be judged.
    pub(crate) fn objections<'a>(&'a self, inputs: Inputs<'a>) -> Result<Vec<Objection>, Halt> {
        let (mut evaluation, mut budget) = (Evaluation::new(&inputs), inputs.request.cel_budget());
        let mut objections = Vec::new();
        for validation in &self.0 {
            objections.push(match validation.expression.test(&mut evaluation, &mut budget) {
                Ok(true) => continue,
                Ok(false) => Objection {
                    message: validation.message(&mut evaluation, &mut budget)?,
                    reason: validation.reason,
                    is_error: false,
                },
                Err(error) => Objection::error(describe(&validation.expression, error)?),
            });
            check_total(&budget)?;
        }
        Ok(objections)
    }
}

impl Validation {
    fn compile(spec: &ValidationSpec, at: &FieldPath, compiler: &mut Compiler<'_>) -> Option<Self> {
        let expression =
            compile_as(&spec.expression, &[Type::Bool], &at.key("expression"), compiler);
        let message_expression = match spec.message_expression.as_str() {
            "" => None,
            source => compile_as(source, &[Type::String], &at.key("messageExpression"), compiler),
        };
        let message = match spec.message.trim() {
            "" => format!("failed expression: {}", spec.expression.trim()),
            message => message.to_owned(),
        };
        Some(Self { expression: expression?, message_expression, message, reason: spec.reason })
    }

    fn message<'a>(
        &'a self,
        evaluation: &mut Evaluation<'a, '_>,
        budget: &mut Budget,
    ) -> Result<String, Halt> {
        let computed = self.message_expression.as_ref().map(|it| it.evaluate(evaluation, budget));
        let text = match &computed {
            Some(Err(EvalError::DeadlinePassed)) => return Err(Halt::OutOfTime),
            Some(Ok(value)) => value.as_str().unwrap_or_default().trim(),
            _ => "",
        };
        let is_usable = (1..=LONGEST_MESSAGE).contains(&text.len()) && !text.contains('\n');
        Ok(if is_usable { text } else { &self.message }.to_owned())
    }
}
