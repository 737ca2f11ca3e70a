//! Named expressions, which others read as `variables.NAME`.

use std::collections::HashSet;

use postern_cel::Environment;
use postern_source::{Document, FieldPath, Problems};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Compiler;

/// An expression that is evaluated on first use.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct VariableSpec {
    pub(crate) name: String,
    /// CEL. It may read the variables before it.
    pub(crate) expression: String,
}

/// Adds the `variables` that stand under `parent`. Each may read those before it.
pub(crate) fn with_variables(
    environment: Environment,
    variables: &[VariableSpec],
    document: &Document,
    parent: &FieldPath,
    problems: &mut Problems,
) -> Environment {
    let mut names = HashSet::new();
    for (index, VariableSpec { name, .. }) in variables.iter().enumerate() {
        if !names.insert(name) {
            let at = parent.key("variables").index(index).key("name");
            problems.push(document.problem(&at, format!("there are two variables named `{name}`")));
        }
    }
    with_shadowing_variables(environment, variables, document, parent, problems)
}

/// Like [`with_variables`], but a later one may hide an earlier one of its name.
pub(crate) fn with_shadowing_variables(
    mut environment: Environment,
    variables: &[VariableSpec],
    document: &Document,
    parent: &FieldPath,
    problems: &mut Problems,
) -> Environment {
    for (index, VariableSpec { name, expression }) in variables.iter().enumerate() {
        let at = parent.key("variables").index(index);
        let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
        if !is_identifier {
            let problem =
                document.problem(&at.key("name"), format!("`{name}` is not a CEL identifier"));
            problems
                .push(problem.with_help("use letters, digits and `_`, and start with no digit"));
        }
        let compiled = environment.define(name, expression);
        problems.extend(Compiler::problems(
            document,
            &at.key("expression"),
            0,
            compiled.as_deref(),
        ));
    }
    environment
}
