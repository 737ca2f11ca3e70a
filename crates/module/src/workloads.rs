//! The custom kinds that a Module counts among `workloads`.

use postern_schema::{CustomWorkload, Kinds};
use postern_source::{Document, FieldPath, Problems};
use schemars::JsonSchema;
use serde::Deserialize;

const USUAL_TEMPLATE: &str = "/spec/template";

/// A custom kind that has a Pod template.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WorkloadSpec {
    /// `group/version/Kind`, such as `argoproj.io/v1alpha1/Rollout`. It stands for every version.
    kind: String,
    /// Its resource name, unless its CustomResourceDefinition is among the policies.
    plural: Option<String>,
    /// A JSON Pointer to what has the Pod's `metadata` and `spec`. The default is `/spec/template`.
    template: Option<String>,
}

/// Adds the `workloads` of a Module to `kinds`.
pub(crate) fn declare(
    specs: &[WorkloadSpec],
    kinds: &mut Kinds,
    document: &Document,
    problems: &mut Problems,
) {
    for (index, spec) in specs.iter().enumerate() {
        let at = FieldPath::root().key("spec").key("workloads").index(index);
        match spec.resolve(kinds) {
            Ok(workload) => kinds.add_workload(workload),
            Err((field, message, help)) => {
                problems.push(document.problem(&at.key(field), message).with_help(help));
            }
        }
    }
}

impl WorkloadSpec {
    /// An error is a field, a message and its help.
    fn resolve(&self, kinds: &Kinds) -> Result<CustomWorkload, (&str, String, &str)> {
        let (group, kind) = match self.kind.split('/').collect::<Vec<_>>()[..] {
            [group, _, kind] if group.contains('.') && is_name(kind) => (group, kind),
            _ => {
                let help = "write `group/version/Kind`, such as `argoproj.io/v1alpha1/Rollout`";
                return Err(("kind", format!("`{}` is not a custom kind", self.kind), help));
            }
        };
        if kinds.pod_template_path(group, kind).is_some() {
            return Err(("kind", format!("`{kind}` is listed twice"), "keep one entry"));
        }
        let defined = kinds.named(kind).find(|it| it.group == group).map(|it| &it.plural);
        let plural = match (defined, &self.plural) {
            (Some(defined), Some(given)) if defined != given => {
                let message = format!("the plural of `{kind}` is `{defined}`, not `{given}`");
                return Err(("plural", message, "remove `plural`"));
            }
            (Some(plural), _) | (None, Some(plural)) if postern_schema::is_dns_label(plural) => {
                plural.clone()
            }
            _ => {
                let help = "give `plural` in lower case, or put its CustomResourceDefinition \
                            among the policies";
                return Err((
                    "plural",
                    format!("the resource name of `{kind}` is not known"),
                    help,
                ));
            }
        };
        let pointer = self.template.as_deref().unwrap_or(USUAL_TEMPLATE);
        let fields = pointer.strip_prefix('/').filter(|rest| rest.split('/').all(is_name));
        let Some(fields) = fields else {
            let help = "name each field after a `/`, as in `/spec/template`";
            return Err(("template", format!("`{pointer}` is not a path of fields"), help));
        };
        let template_path = fields.split('/').map(str::to_owned).collect();
        Ok(CustomWorkload { group: group.into(), kind: kind.into(), plural, template_path })
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word.chars().all(|it| it.is_ascii_alphanumeric() || it == '-' || it == '_')
}
