//! `remove`, `merge` and `defaults`, on an object, a Pod or a container.

use postern_cel::Program;
use postern_core::Paths;
use postern_schema::Shape;
use postern_source::FieldPath;
use serde_json::{Map, Value};

use super::removal::Removal;
use super::shapes::Shapes;
use crate::check::Halt;
use crate::expression::{Compiler, Run, Template};
use crate::formats::rules::spec::EditSpec;

impl EditSpec {
    pub(super) fn is_empty(&self) -> bool {
        self.remove.is_empty() && self.merge.is_none() && self.defaults.is_none()
    }
}

pub(super) struct Edit {
    condition: Option<Program>,
    removals: Vec<Removal>,
    merge: Option<Template>,
    defaults: Option<Template>,
}

/// An [`Edit`] whose expressions have been worked out.
#[derive(Default)]
pub(super) struct Rendered<'a> {
    removals: &'a [Removal],
    merge: Option<Value>,
    defaults: Option<Value>,
}

impl Edit {
    pub(super) fn compile(
        spec: EditSpec,
        shapes: &Shapes<'_>,
        at: &FieldPath,
        compiler: &mut Compiler<'_>,
    ) -> Self {
        let mut template = |field: &str, fields: Option<Map<String, Value>>| {
            let (value, at) = (Value::Object(fields?), at.key(field));
            shapes.check(&value, compiler.document, &at, compiler.problems);
            Some(Template::compile(&value, &at, compiler))
        };
        let (merge, defaults) =
            (template("merge", spec.merge), template("defaults", spec.defaults));
        let mut removals = Vec::new();
        for (index, path) in spec.remove.iter().enumerate() {
            let at = at.key("remove").index(index);
            match Removal::parse(path) {
                Ok(removal) => {
                    compiler.problems.extend(shapes.check_removal(
                        &removal,
                        compiler.document,
                        &at,
                    ));
                    removals.push(removal);
                }
                Err(fault) => compiler.problems.push(compiler.document.problem(&at, fault)),
            }
        }
        let condition =
            spec.condition.and_then(|source| compiler.condition(&source, &at.key("condition")));
        Self { condition, removals, merge, defaults }
    }

    pub(super) fn render<'a>(&'a self, run: &mut Run<'a, '_>) -> Result<Rendered<'a>, Halt> {
        let holds = self.condition.as_ref().map_or(Ok(true), |condition| run.test(condition));
        if !holds.map_err(|error| Halt::from(error).within("condition"))? {
            return Ok(Rendered::default());
        }
        let mut render = |field: &str, template: &'a Option<Template>| match template {
            Some(template) => template.render(run).map_err(|error| Halt::from(error).within(field)),
            None => Ok(None),
        };
        Ok(Rendered {
            removals: &self.removals,
            merge: render("merge", &self.merge)?,
            defaults: render("defaults", &self.defaults)?,
        })
    }
}

impl Rendered<'_> {
    /// Adds all that [`Self::apply`] could change.
    pub(super) fn add_paths(&self, paths: &mut Paths) {
        self.removals.iter().for_each(|removal| removal.add_path(paths));
        self.merge.iter().chain(&self.defaults).for_each(|partial| paths.add_leaves_of(partial));
    }

    pub(super) fn apply(&self, target: &mut Value, shape: Shape<'_>) -> Result<(), Halt> {
        self.removals.iter().for_each(|removal| removal.apply(target));
        if let Some(partial) = &self.merge {
            postern_schema::merge(target, partial, shape)
                .map_err(|error| Halt::Failed(format!("merge: {error}")))?;
        }
        if let Some(partial) = &self.defaults {
            postern_schema::defaults(target, partial, shape)
                .map_err(|error| Halt::Failed(format!("defaults: {error}")))?;
        }
        Ok(())
    }
}
