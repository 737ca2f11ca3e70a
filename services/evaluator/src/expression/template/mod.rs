//! Strings, and JSON values, with `${…}` in them.

mod syntax;

use postern_cel::{Budget, EvalError, Evaluation, Program, Value};
use postern_source::FieldPath;
use serde_json::Value as Json;
use syntax::Piece;

use super::Compiler;

/// The inputs and the budget that a binding's expressions share.
pub(crate) struct Run<'a, 'r> {
    pub(crate) evaluation: Evaluation<'a, 'r>,
    pub(crate) budget: &'r mut Budget,
}

impl<'a> Run<'a, '_> {
    pub(crate) fn test(&mut self, program: &'a Program) -> Result<bool, EvalError> {
        program.test(&mut self.evaluation, self.budget)
    }

    fn evaluate(&mut self, program: &'a Program) -> Result<Value<'a>, EvalError> {
        program.evaluate(&mut self.evaluation, self.budget)
    }
}

/// A string. What an expression gives is only ever text: it is never expanded again.
pub(crate) struct TextTemplate {
    parts: Vec<Part>,
}

enum Part {
    Literal(String),
    Expression(Program),
}

impl TextTemplate {
    /// Compiles `text`, which stands at `at`.
    pub(crate) fn compile(text: &str, at: &FieldPath, compiler: &mut Compiler<'_>) -> Self {
        const HELP: &str = "`${…}` holds CEL; write `$${` for a literal `${`";
        let mut parts = Vec::new();
        for piece in syntax::split(text) {
            let problems = match piece {
                Piece::Literal(literal) => {
                    parts.push(Part::Literal(literal.into()));
                    continue;
                }
                Piece::Expression { source, offset } => {
                    let compiled = compiler.environment.compile(source);
                    let problems =
                        Compiler::problems(compiler.document, at, offset, compiled.as_ref());
                    parts.extend(compiled.map(Part::Expression));
                    problems
                }
                Piece::Unclosed { offset } => {
                    vec![compiler.document.problem_within(
                        at,
                        offset..offset + 2,
                        "this `${` is never closed",
                    )]
                }
            };
            compiler.problems.extend(problems.into_iter().map(|problem| problem.with_help(HELP)));
        }
        Self { parts }
    }

    pub(crate) fn render<'a>(&'a self, run: &mut Run<'a, '_>) -> Result<String, EvalError> {
        self.render_with(run, |_, error| Err(error))
    }

    /// For a message, whose verdict stands even if a part of it cannot be worked out: that part
    /// stays as it was written.
    pub(crate) fn render_leniently<'a>(
        &'a self,
        run: &mut Run<'a, '_>,
    ) -> Result<String, EvalError> {
        self.render_with(run, |program, error| match error {
            EvalError::DeadlinePassed => Err(error),
            _ => Ok(format!("${{{}}}", program.source())),
        })
    }

    fn render_with<'a>(
        &'a self,
        run: &mut Run<'a, '_>,
        recover: impl Fn(&Program, EvalError) -> Result<String, EvalError>,
    ) -> Result<String, EvalError> {
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Literal(literal) => text.push_str(literal),
                Part::Expression(program) => {
                    let value = run.evaluate(program).and_then(|value| value.to_text());
                    text.push_str(&value.or_else(|error| recover(program, error))?);
                }
            }
        }
        Ok(text)
    }
}

/// A JSON value, whose strings and keys may hold expressions.
pub(crate) enum Template {
    Constant(Json),
    Text(TextTemplate),
    Array(Vec<Template>),
    Object(Vec<(TextTemplate, Template)>),
}

impl Template {
    /// Compiles `value`, which stands at `at`.
    pub(crate) fn compile(value: &Json, at: &FieldPath, compiler: &mut Compiler<'_>) -> Self {
        match value {
            _ if Self::is_constant(value) => Self::Constant(value.clone()),
            Json::Array(items) => Self::Array(
                items
                    .iter()
                    .enumerate()
                    .map(|(index, item)| Self::compile(item, &at.index(index), compiler))
                    .collect(),
            ),
            Json::Object(members) => {
                let member = |(key, value): (&String, &Json)| {
                    let at = at.key(key);
                    (TextTemplate::compile(key, &at, compiler), Self::compile(value, &at, compiler))
                };
                Self::Object(members.iter().map(member).collect())
            }
            _ => {
                Self::Text(TextTemplate::compile(value.as_str().unwrap_or_default(), at, compiler))
            }
        }
    }

    /// Whether a value means just what it says.
    pub(crate) fn is_constant(value: &Json) -> bool {
        match value {
            Json::String(text) => !text.contains(syntax::OPEN),
            Json::Array(items) => items.iter().all(Self::is_constant),
            Json::Object(members) => members
                .iter()
                .all(|(key, value)| !key.contains(syntax::OPEN) && Self::is_constant(value)),
            _ => true,
        }
    }

    /// A string that is one expression keeps the value's type. If that is an empty optional, the
    /// member or item is left out.
    pub(crate) fn render<'a>(&'a self, run: &mut Run<'a, '_>) -> Result<Option<Json>, EvalError> {
        Ok(Some(match self {
            Self::Constant(value) => value.clone(),
            Self::Text(text) => match &text.parts[..] {
                [Part::Expression(program)] => match run.evaluate(program)? {
                    Value::Optional(None) => return Ok(None),
                    value => value.to_json()?,
                },
                _ => text.render(run)?.into(),
            },
            Self::Array(items) => items
                .iter()
                .filter_map(|item| item.render(run).transpose())
                .collect::<Result<_, _>>()?,
            Self::Object(members) => {
                let mut object = serde_json::Map::new();
                for (key, value) in members {
                    if let Some(value) = value.render(run)? {
                        object.insert(key.render(run)?, value);
                    }
                }
                object.into()
            }
        }))
    }
}
