//! `auditAnnotations`.

use std::collections::HashSet;

use postern_cel::{Evaluation, Program, Type};
use postern_module::is_qualified_name;
use postern_source::FieldPath;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::check::Halt;
use crate::expression::Compiler;
use crate::formats::admission_policy::cel::{Inputs, check_total, compile_as, describe};

// The API server's limits.
const MOST_ANNOTATIONS: usize = 20;
const LONGEST_EXPRESSION: usize = 5 * 1024;
const LONGEST_VALUE: usize = 10 * 1024;
const LONGEST_KEY: usize = 63;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct AnnotationSpec {
    key: String,
    value_expression: String,
}

pub(super) struct Annotations(Vec<(String, Program)>);

impl Annotations {
    pub(super) fn compile(
        specs: &[AnnotationSpec],
        at: &FieldPath,
        compiler: &mut Compiler<'_>,
    ) -> Self {
        let document = compiler.document;
        if specs.len() > MOST_ANNOTATIONS {
            let message = format!("there may be at most {MOST_ANNOTATIONS} audit annotations");
            compiler.problems.push(document.problem_at_key(at, message));
        }
        let (mut annotations, mut keys) = (Vec::new(), HashSet::new());
        for (index, AnnotationSpec { key, value_expression }) in specs.iter().enumerate() {
            let (at_key, at) = (at.index(index).key("key"), at.index(index).key("valueExpression"));
            if !is_qualified_name(key) || key.contains('/') {
                let problem = document.problem(&at_key, format!("`{key}` is not a valid key"));
                compiler.problems.push(problem.with_help("write it like a label's value"));
            } else if !keys.insert(key) {
                let message = format!("there are two audit annotations with the key `{key}`");
                compiler.problems.push(document.problem(&at_key, message));
            }
            if value_expression.trim().len() > LONGEST_EXPRESSION {
                let message = format!("this expression is longer than {LONGEST_EXPRESSION} bytes");
                compiler.problems.push(document.problem(&at, message));
            }
            let program = compile_as(value_expression, &[Type::String, Type::Null], &at, compiler);
            let key = webhook_key(document.name().unwrap_or_default(), key);
            annotations.extend(program.map(|program| (key, program)));
        }
        Self(annotations)
    }

    /// Adds those that have a value to `published`, and the causes of the others' errors to `errors`.
    pub(super) fn evaluate<'a>(
        &'a self,
        inputs: Inputs<'a>,
        published: &mut Vec<(String, String)>,
        errors: &mut Vec<String>,
    ) -> Result<(), Halt> {
        if self.0.is_empty() {
            return Ok(());
        }
        let (mut evaluation, mut budget) = (Evaluation::new(&inputs), inputs.request.cel_budget());
        for (key, program) in &self.0 {
            match program.evaluate(&mut evaluation, &mut budget) {
                Ok(value) => {
                    let text = value.as_str().unwrap_or_default().trim();
                    let text = text.get(..text.floor_char_boundary(LONGEST_VALUE));
                    let text = text.filter(|text| !text.is_empty());
                    published.extend(text.map(|text| (key.clone(), text.to_owned())));
                }
                Err(error) => errors.push(describe(program, error)?),
            }
            check_total(&budget)?;
        }
        Ok(())
    }
}

/// The API server's own key is `POLICY/KEY`, but it drops a webhook's key that has a `/` or is long.
fn webhook_key(policy: &str, key: &str) -> String {
    let whole = format!("{policy}_{key}");
    if whole.len() <= LONGEST_KEY {
        return whole;
    }
    let hash = hex::encode(Sha256::digest(&whole).get(..4).unwrap_or_default());
    let start: String = whole.chars().take(LONGEST_KEY - hash.len() - 1).collect();
    format!("{start}-{hash}")
}
