//! `variables`.

use postern_cel::Environment;
use postern_source::{Document, FieldPath, Problems};

use crate::expression::{VariableSpec, with_shadowing_variables};

/// The words that CEL reserves.
const RESERVED: &str = "true false null in as break const continue else for function if import let loop package namespace return var void while";

/// Adds the `variables` that stand under `parent`, by the API server's rules for their names.
pub(crate) fn with_variables(
    environment: Environment,
    variables: &[VariableSpec],
    document: &Document,
    parent: &FieldPath,
    problems: &mut Problems,
) -> Environment {
    for (index, VariableSpec { name, .. }) in variables.iter().enumerate() {
        if RESERVED.split(' ').any(|word| word == name) {
            let at = parent.key("variables").index(index).key("name");
            let problem = document.problem(&at, format!("`{name}` is a reserved word in CEL"));
            problems.push(problem.with_help("choose another name"));
        }
    }
    with_shadowing_variables(environment, variables, document, parent, problems)
}
