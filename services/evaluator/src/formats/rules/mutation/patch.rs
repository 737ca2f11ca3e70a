//! `patch`: a JSON Patch whose strings may hold expressions.

use json_patch::jsonptr::Pointer;
use json_patch::{Patch, PatchOperation};
use postern_source::FieldPath;
use serde_json::Value;

use crate::check::Halt;
use crate::expression::{Compiler, Run, Template};
use crate::formats::rules::spec::{PatchOp, PatchStep};

pub(super) struct PatchTemplate(Option<Template>);

impl PatchTemplate {
    pub(super) fn compile(
        steps: &[PatchStep],
        at: &FieldPath,
        compiler: &mut Compiler<'_>,
    ) -> Self {
        let document = compiler.document;
        for (index, step) in steps.iter().enumerate() {
            let at = at.index(index);
            let needed = match step.op {
                PatchOp::Add | PatchOp::Replace | PatchOp::Test => Some("value"),
                PatchOp::Move | PatchOp::Copy => Some("from"),
                PatchOp::Remove => None,
            };
            if let Some(field) =
                needed.filter(|field| at.key(field).find(document.value()).is_none())
            {
                compiler.problems.push(
                    document.problem(&at.key("op"), format!("this operation needs `{field}`")),
                );
            }
            for (field, path) in [("path", Some(&step.path)), ("from", step.from.as_ref())] {
                if let Some(path) =
                    path.filter(|path| !path.contains("${") && Pointer::parse(path).is_err())
                {
                    let problem =
                        document.problem(&at.key(field), format!("`{path}` is not a JSON Pointer"));
                    compiler.problems.push(problem.with_help(
                        "start with `/`; within a key, write `/` as `~1` and `~` as `~0`",
                    ));
                }
            }
        }
        let written = at.find(document.value()).filter(|_| !steps.is_empty());
        Self(written.map(|written| Template::compile(written, at, compiler)))
    }

    pub(super) fn render<'a>(&'a self, run: &mut Run<'a, '_>) -> Result<Patch, Halt> {
        let Some(template) = &self.0 else { return Ok(Patch::default()) };
        let steps = template.render(run).map_err(|error| Halt::from(error).within("patch"))?;
        serde_json::from_value(steps.unwrap_or_default())
            .map_err(|error| Halt::Failed(format!("patch: {error}")))
    }
}

/// Applies a patch, and says whether its `test`s held. As in the API server, one that fails is no
/// error, even where its path is absent.
pub(super) fn apply(target: &mut Value, patch: &Patch) -> Result<bool, Halt> {
    let is_test = |index: usize| matches!(patch.0.get(index), Some(PatchOperation::Test(_)));
    match json_patch::patch(target, patch) {
        Ok(()) => Ok(true),
        Err(error) if is_test(error.operation) => Ok(false),
        Err(error) => Err(Halt::Failed(format!("its patch does not apply: {error}"))),
    }
}
