//! Checks at load that what a mutation writes fits the kinds that it is for.

use postern_module::Selector;
use postern_schema::{JsonType, Kind, Kinds, Shape};
use postern_source::{Document, FieldPath, Problem, Problems, nearest};
use serde_json::Value;

use super::removal::{EVERY, Removal};
use crate::expression::{Template, lacks_pod};
use crate::formats::rules::spec::EditSpec;

/// The same place in each of the kinds that a rule names.
pub(crate) struct Shapes<'k>(Vec<Shape<'k>>);

pub(super) fn pod(kinds: &Kinds) -> Shape<'_> {
    kinds.shape("", "v1", "Pod")
}

/// What is wrong with a `pod` or `containers` step as a whole, if anything.
pub(super) fn check_pod_part(
    part: &EditSpec,
    selector: &Selector,
    kinds: &Kinds,
) -> Option<&'static str> {
    let has_no_pod = |kind: &Kind| lacks_pod(kind, kinds);
    if part.is_empty() {
        Some("this changes nothing; give it `merge`, `defaults` or `remove`")
    } else if selector.kinds.as_ref().is_some_and(|kinds| kinds.iter().all(has_no_pod)) {
        Some("no kind of this rule has a Pod template")
    } else {
        None
    }
}

impl<'k> Shapes<'k> {
    pub(super) fn of_objects(selector: &Selector, kinds: &'k Kinds) -> Self {
        // A subresource may send an object of another kind.
        let sends_itself =
            selector.filter.targets.iter().all(|target| target.subresource.is_empty());
        Self(match selector.kinds.as_ref().filter(|_| sends_itself) {
            Some(named) => named
                .iter()
                .map(|kind| kinds.shape(&kind.group, &kind.version, &kind.kind))
                .collect(),
            None => vec![Shape::unknown_kind()],
        })
    }

    pub(crate) fn of(shape: Shape<'k>) -> Self {
        Self(vec![shape])
    }

    pub(super) fn of_pod(kinds: &'k Kinds) -> Self {
        Self(vec![pod(kinds)])
    }

    pub(super) fn of_container(kinds: &'k Kinds) -> Self {
        Self(vec![pod(kinds).field("spec").field("containers").item()])
    }

    /// Checks the partial object of a `merge` or `defaults`, which stands at `at`.
    pub(super) fn check(
        &self,
        partial: &Value,
        document: &Document,
        at: &FieldPath,
        problems: &mut Problems,
    ) {
        if Template::is_constant(partial)
            && let Some(error) =
                self.0.iter().find_map(|shape| postern_schema::check_patch(partial, *shape).err())
        {
            problems.push(document.problem(at, error.to_string()));
        }
        self.check_value(partial, document, at, problems);
    }

    /// Warns of a path, which stands at `at`, that leads nowhere in any of the kinds.
    pub(super) fn check_removal(
        &self,
        removal: &Removal,
        document: &Document,
        at: &FieldPath,
    ) -> Option<Problem> {
        let dead_ends: Option<Vec<_>> =
            self.0.iter().map(|shape| dead_end(removal, *shape)).collect();
        let (because, help) = dead_ends?.into_iter().next()?;
        Some(
            document
                .problem(at, format!("this removes nothing: {because}"))
                .with_help(help)
                .as_warning(),
        )
    }

    /// Checks the types and field names of a value, which stands at `at`.
    pub(crate) fn check_value(
        &self,
        value: &Value,
        document: &Document,
        at: &FieldPath,
        problems: &mut Problems,
    ) {
        if value.is_string() && !Template::is_constant(value) {
            return;
        }
        let wanted: Option<Vec<_>> =
            self.0.iter().map(|shape| shape.json_type().refuses(value)).collect();
        if let Some(wanted) = wanted.as_ref().and_then(|wanted| wanted.first()) {
            let problem = document.problem(at, format!("this must be {wanted}"));
            return problems.push(if *wanted == "a string" {
                problem.with_help("put it in quotes")
            } else {
                problem
            });
        }
        match value {
            Value::Array(items) => {
                let shapes = Self(self.0.iter().map(|shape| shape.item()).collect());
                items.iter().enumerate().for_each(|(index, it)| {
                    shapes.check_value(it, document, &at.index(index), problems)
                });
            }
            Value::Object(members) => {
                for (key, value) in members.iter().filter(|(key, _)| !key.contains("${")) {
                    self.field(key, document, &at.key(key), problems).check_value(
                        value,
                        document,
                        &at.key(key),
                        problems,
                    );
                }
            }
            _ => {}
        }
    }

    /// An unknown field is only a warning, because a newer cluster may have it.
    fn field(
        &self,
        key: &str,
        document: &Document,
        at: &FieldPath,
        problems: &mut Problems,
    ) -> Self {
        let takes = |shape: &&Shape<'_>| !shape.is_closed() || shape.field(key).is_known();
        let found: Vec<_> = self.0.iter().filter(takes).map(|shape| shape.field(key)).collect();
        if found.len() < self.0.len() {
            let help = match nearest(key, self.0.iter().flat_map(|shape| shape.field_names())) {
                Some(known) if found.is_empty() => format!("did you mean `{known}`?"),
                _ => "paths start at the object; to change a workload's Pod template, use `pod`"
                    .into(),
            };
            let which = if found.is_empty() { "no kind" } else { "not every kind" };
            let message = format!(
                "{which} of this rule has the field `{key}`, and the API server drops unknown fields"
            );
            problems.push(document.problem_at_key(at, message).with_help(help).as_warning());
        }
        Self(found)
    }
}

/// Why a path cannot be followed in objects of this shape, and what to do.
fn dead_end(removal: &Removal, mut shape: Shape<'_>) -> Option<(String, String)> {
    for step in removal.steps() {
        shape = match shape.json_type() {
            JsonType::Array => {
                let is_position = step.bytes().all(|byte| byte.is_ascii_digit());
                let chooses = match shape.item().json_type() {
                    JsonType::Object => step == EVERY || step.contains('='),
                    JsonType::String => !is_position,
                    _ => true,
                };
                if !chooses {
                    let help = "choose them by `*`, by `FIELD=VALUE`, or by their text; `patch` takes positions";
                    return Some((
                        format!("`{step}` does not choose items of this list"),
                        help.into(),
                    ));
                }
                shape.item()
            }
            _ if step == EVERY => return None,
            JsonType::String => {
                return Some((
                    format!("`{step}` is below a string"),
                    "within a key, write `/` as `~1`".into(),
                ));
            }
            _ if shape.is_closed() && !shape.field(step).is_known() => {
                let help = match nearest(step, shape.field_names()) {
                    Some(known) => format!("did you mean `{known}`?"),
                    None => {
                        "paths start at the object; to change a workload's Pod template, use `pod`"
                            .into()
                    }
                };
                return Some((format!("no kind of this rule has the field `{step}`"), help));
            }
            _ => shape.field(step),
        };
    }
    None
}
