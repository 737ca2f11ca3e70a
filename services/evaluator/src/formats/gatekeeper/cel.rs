//! The engine `K8sNativeValidation`.

use postern_json::Node;
use postern_source::{Document, FieldPath, Problems};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::audit;
use crate::check::{Halt, Request};
use crate::expression::{Compiler, VariableSpec, with_variables};
use crate::formats::admission_policy::cel::{
    ConditionSpec, Conditions, Inputs, ValidationSpec, Validations, environment,
};
use crate::policies::CompileContext;

/// Gatekeeper's own variables. `params` is the whole constraint.
const VARIABLES: [(&str, &str); 2] = [
    ("params", "has(params.spec) && has(params.spec.parameters) ? params.spec.parameters : null"),
    ("anyObject", "object == null ? oldObject : object"),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Source {
    validations: Vec<ValidationSpec>,
    variables: Vec<VariableSpec>,
    match_condition: Vec<ConditionSpec>,
    match_conditions: Option<IgnoredAny>,
    failure_policy: FailurePolicy,
    #[serde(rename = "generateVAP")]
    _generate_vap: bool,
}

#[derive(Default, PartialEq, Eq, Deserialize)]
enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

pub(super) struct Validator {
    conditions: Conditions,
    validations: Validations,
    pub(super) ignores_errors: bool,
    /// The text of the expressions that decide.
    code: String,
}

impl Validator {
    /// Whether its code holds `word` as a string.
    pub(super) fn mentions(&self, word: &str) -> bool {
        ['"', '\''].iter().any(|quote| self.code.contains(&format!("{quote}{word}{quote}")))
    }

    pub(super) fn reads_operation(&self) -> bool {
        self.code.contains("operation")
    }

    pub(super) fn compile(
        context: &CompileContext<'_>,
        document: &Document,
        at: &FieldPath,
        problems: &mut Problems,
    ) -> Option<Self> {
        let source: Source = document.parse(at, problems)?;
        if source.match_conditions.is_some() {
            let message = "Gatekeeper does not read `matchConditions`, so they have no effect";
            let problem = document.problem_at_key(&at.key("matchConditions"), message);
            problems.push(
                problem.with_help("the field that it reads is `matchCondition`").as_warning(),
            );
        }
        let mut environment = environment(context, true);
        for (name, expression) in VARIABLES {
            if let Some(index) = source.variables.iter().position(|it| it.name == name) {
                let at = at.key("variables").index(index).key("name");
                problems.push(document.problem(&at, format!("the name `{name}` is reserved")));
            }
            if let Err(errors) = environment.define(name, expression) {
                problems.extend(Compiler::problems(document, at, 0, Err(&errors)));
            }
        }
        let environment = with_variables(environment, &source.variables, document, at, problems);
        let mut compiler = Compiler { environment: &environment, document, problems };
        let expressions = ["matchCondition", "variables", "validations"]
            .into_iter()
            .filter_map(|list| at.key(list).find(document.value())?.as_array())
            .flatten()
            .filter_map(|entry| entry["expression"].as_str());
        Some(Self {
            code: expressions.collect(),
            conditions: Conditions::compile(
                &source.match_condition,
                &at.key("matchCondition"),
                &mut compiler,
            ),
            validations: Validations::compile(
                &source.validations,
                &at.key("validations"),
                &mut compiler,
            ),
            ignores_errors: source.failure_policy == FailurePolicy::Ignore,
        })
    }

    /// Under `failurePolicy: Fail`, an expression's error is a violation like any other.
    pub(super) fn violations<'a>(
        &'a self,
        request: &'a Request<'a>,
        constraint: Node<'a>,
    ) -> Result<Vec<String>, Halt> {
        let inputs = Inputs {
            attributes: audit::request(request),
            ..Inputs::new(request, Some(constraint))
        };
        if self.conditions.first_false(inputs)?.is_some() {
            return Ok(Vec::new());
        }
        let objections = self.validations.objections(inputs)?.into_iter();
        let (ignored, counted): (Vec<_>, Vec<_>) =
            objections.partition(|it| it.is_error && self.ignores_errors);
        match ignored.into_iter().next() {
            Some(error) if counted.is_empty() => Err(Halt::Failed(error.message)),
            _ => Ok(counted.into_iter().map(|objection| objection.message).collect()),
        }
    }
}
