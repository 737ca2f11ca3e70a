//! One entry of `mutations`.

use json_patch::Patch;
use postern_cel::{EvalError, Evaluation, Program, Type, Value};
use postern_core::{Draft, Paths};
use postern_schema::{Empties, Kinds};
use postern_source::FieldPath;
use serde::Deserialize;

use super::operations;
use crate::check::{Halt, Request};
use crate::expression::Compiler;
use crate::formats::admission_policy::cel::{Inputs, compile_as, describe};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct MutationSpec {
    patch_type: PatchType,
    apply_configuration: Option<ExpressionSpec>,
    json_patch: Option<ExpressionSpec>,
}

#[derive(Clone, Copy, Deserialize)]
enum PatchType {
    ApplyConfiguration,
    #[serde(rename = "JSONPatch")]
    JsonPatch,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExpressionSpec {
    expression: String,
}

pub(super) struct Mutation {
    patch_type: PatchType,
    program: Program,
}

/// Why a mutation made no change.
pub(super) enum Fault {
    Halt(Halt),
    /// Its result is no object of the kind, because of this field.
    Breaks(String),
}

impl From<Halt> for Fault {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl Mutation {
    pub(super) fn compile(
        spec: &MutationSpec,
        at: &FieldPath,
        compiler: &mut Compiler<'_>,
    ) -> Option<Self> {
        let MutationSpec { patch_type, apply_configuration, json_patch } = spec;
        let (field, own, other, result) = match patch_type {
            PatchType::ApplyConfiguration => {
                ("applyConfiguration", apply_configuration, json_patch, Type::apply_configuration())
            }
            PatchType::JsonPatch => {
                ("jsonPatch", json_patch, apply_configuration, Type::list(Type::json_patch()))
            }
        };
        let (Some(own), None) = (own, other) else {
            let message = format!("this `patchType` needs `{field}`, and nothing else");
            compiler.problems.push(compiler.document.problem(&at.key("patchType"), message));
            return None;
        };
        let at = at.key(field).key("expression");
        let program = compile_as(&own.expression, &[result], &at, compiler)?;
        Some(Self { patch_type: *patch_type, program })
    }

    /// The change to the object as it is now. Each mutation has its own budget and `variables`.
    pub(super) fn run<'a>(&'a self, inputs: Inputs<'a>) -> Result<Patch, Fault> {
        let request = inputs.request;
        let Some(mutated) = request.mutated else { return Ok(Patch::default()) };
        let mut evaluation = Evaluation::new(&inputs);
        let value = match self.program.evaluate(&mut evaluation, &mut request.cel_budget()) {
            Ok(value) => value,
            Err(error) => return Err(Halt::Failed(describe(&self.program, error)?).into()),
        };
        let kind = request.subject.kind;
        let is_builtin = Kinds::builtin().shape(kind.group, kind.version, kind.name).is_known();
        match self.patch_type {
            PatchType::ApplyConfiguration => {
                Ok(apply(&value, &mutated.draft, is_builtin, request)?)
            }
            PatchType::JsonPatch => {
                operations::difference(&value, &mutated.draft, is_builtin, request)
            }
        }
    }
}

fn apply(
    configuration: &Value<'_>,
    draft: &Draft<'_>,
    is_builtin: bool,
    request: &Request<'_>,
) -> Result<Patch, Halt> {
    let mut configuration = to_json(configuration)?;
    if let Some(fields) = configuration.as_object_mut() {
        fields.retain(|name, _| name != "apiVersion" && name != "kind");
    }
    let mut paths = Paths::default();
    paths.add_leaves_of(&configuration);
    let before = draft.excerpt(&paths);
    let mut after = before.clone();
    let empties = if is_builtin { Empties::Omitted } else { Empties::Kept };
    postern_schema::apply(&mut after, &configuration, request.shape(), empties)
        .map_err(|error| Halt::Failed(format!("error applying patch: {error}")))?;
    Ok(json_patch::diff(&before, &after))
}

/// What an expression built, once its initialisers' names are found to follow their paths.
pub(super) fn to_json(value: &Value<'_>) -> Result<serde_json::Value, Halt> {
    if let Value::Struct(built) = value {
        let mismatch = |error: EvalError| Halt::from(error).within("type mismatch");
        built.check_type_names().map_err(mismatch)?;
    }
    Ok(value.to_json()?)
}
