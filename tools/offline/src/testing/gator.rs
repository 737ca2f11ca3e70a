//! Runs a Suite of gator, Gatekeeper's test tool, by gator's rules.

use std::path::PathBuf;

use postern_core::{Phase, Verdict};
use postern_re2::Regex;
use postern_source::{Document, FieldPath, Problem, Problems, printable};
use serde::Deserialize;
use serde_json::Value;

use super::fixtures::Fixtures;
use super::results::{Outcome, Results};
use crate::{Client, Engine, Loader, Request, denials};

/// Other fields are let be: gator takes all of an object's metadata at this level.
#[derive(Deserialize)]
struct Suite {
    #[serde(default)]
    tests: Vec<Test>,
    #[serde(default)]
    skip: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Test {
    name: String,
    template: String,
    constraint: String,
    expansion: Option<String>,
    cases: Vec<Case>,
    /// The constraint must not fit the template's schema.
    invalid: bool,
    skip: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    name: String,
    object: String,
    inventory: Vec<String>,
    assertions: Vec<Assertion>,
    skip: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Assertion {
    /// `yes` (the default), `no` or a number.
    violations: Option<Value>,
    /// Only violations that match this regular expression count.
    message: Option<String>,
}

pub async fn run(document: &Document, loader: &Loader, results: &mut Results) {
    let (root, name) = (FieldPath::root(), document.name().unwrap_or(document.file_name()));
    let mut problems = Problems::default();
    let suite = document.parse::<Suite>(&root, &mut problems);
    // gator lets unknown fields be, so a suite that it runs must run here too.
    let mut problems: Problems = problems
        .into_iter()
        .map(|problem| if suite.is_some() { problem.as_warning() } else { problem })
        .collect();
    if suite.as_ref().is_some_and(|suite| suite.tests.is_empty() && !suite.skip) {
        problems.push(document.problem(&root.key("tests"), "this Suite has no `tests`"));
    }
    match results.settle(suite, problems) {
        Err(outcome) => results.record(document, &root, name, "", outcome),
        Ok(suite) if suite.skip => results.record(document, &root, name, "", Outcome::Skipped),
        Ok(suite) => {
            for (index, test) in suite.tests.iter().enumerate() {
                let at = root.key("tests").index(index);
                if let Err(outcome) =
                    run_test(&Fixtures { document, loader }, test, &at, results).await
                {
                    results.record(document, &at, &test.name, "", outcome);
                }
            }
        }
    }
}

/// Records each case, or returns the outcome of the test as a whole.
async fn run_test(
    fixtures: &Fixtures<'_>,
    test: &Test,
    at: &FieldPath,
    results: &mut Results,
) -> Result<(), Outcome> {
    let document = fixtures.document;
    if test.skip {
        return Err(Outcome::Skipped);
    }
    if test.expansion.is_some() {
        return Err(document
            .problem_at_key(&at.key("expansion"), "Postern does not support ExpansionTemplates")
            .into());
    }
    let mut policies = vec![
        fixtures.locate(&at.key("template"), &test.template)?,
        fixtures.locate(&at.key("constraint"), &test.constraint)?,
    ];
    policies.dedup();
    let mut problems = Problems::default();
    let engine = fixtures.loader.load_for_gator(&policies, &[], &mut problems).await;
    if test.invalid {
        return Err(expect_invalid(&policies, problems));
    }
    let engine = results.settle(engine, problems)?;
    results.expect_rules(&policies, engine.rules());
    if test.cases.is_empty() {
        // gator passes such a test if its constraint loads.
        return Err(Outcome::Passed);
    }
    for (index, case) in test.cases.iter().enumerate() {
        let at = at.key("cases").index(index);
        let outcome = run_case(fixtures, &policies, &engine, case, &at, results)
            .await
            .unwrap_or_else(|outcome| outcome);
        results.record(document, &at, &test.name, &case.name, outcome);
    }
    Ok(())
}

/// Only a fault in the constraint counts: a broken template proves nothing about it.
fn expect_invalid(policies: &[PathBuf], problems: Problems) -> Outcome {
    let in_constraint = |problem: &Problem| {
        problem
            .file()
            .is_some_and(|file| policies.last().is_some_and(|path| path.as_os_str() == file))
    };
    if !problems.has_errors() {
        Outcome::Failed(vec![
            "expected the constraint to be invalid, but it loads".to_owned().into(),
        ])
    } else if problems.iter().filter(|problem| problem.is_error()).all(in_constraint) {
        Outcome::Passed
    } else {
        Outcome::Broken(problems)
    }
}

async fn run_case(
    fixtures: &Fixtures<'_>,
    policies: &[PathBuf],
    engine: &Engine,
    case: &Case,
    at: &FieldPath,
    results: &mut Results,
) -> Result<Outcome, Outcome> {
    if case.skip {
        return Ok(Outcome::Skipped);
    }
    let mut problems = Problems::default();
    if case.assertions.is_empty() {
        problems.push(fixtures.document.problem(at, "this case has no `assertions`"));
    }
    let object_at = at.key("object");
    let object = fixtures.single(
        &object_at,
        fixtures.read(&object_at, &case.object, &mut problems),
        &mut problems,
    );
    let read = |(index, name): (usize, &String)| {
        fixtures.read(&at.key("inventory").index(index), name, &mut problems)
    };
    let inventory: Vec<_> = case.inventory.iter().enumerate().flat_map(read).collect();
    let mut own_engine = None;
    if !inventory.is_empty() {
        own_engine = fixtures.loader.load_for_gator(policies, &inventory, &mut problems).await;
    }
    let (object, engine) =
        (results.settle(object, problems)?, own_engine.as_ref().unwrap_or(engine));

    let client =
        Client { namespace: None, username: String::new(), groups: Vec::new(), as_written: true };
    let admission = engine
        .admit(&Request::new(&object, &engine.kinds, &client)?, Some(Phase::Validate), false)
        .await?;
    results.reach(policies, &admission);
    let violations: Vec<String> =
        admission.findings.iter().flat_map(denials).map(without_constraint).collect();
    let mut lines = Vec::new();
    if admission
        .findings
        .iter()
        .any(|finding| matches!(finding.outcome.verdict, Verdict::Failed(_)))
    {
        lines.push("the constraint could not be evaluated".to_owned());
    }
    for (index, assertion) in case.assertions.iter().enumerate() {
        lines.extend(assertion.mismatch(
            &violations,
            fixtures.document,
            &at.key("assertions").index(index),
        )?);
    }
    if !lines.is_empty() {
        lines.extend(violations.iter().map(|message| format!("  {}", printable(message))));
    }
    Ok(Outcome::from_mismatches(lines.into_iter().map(Into::into).collect()))
}

/// gator's assertions see a violation's own message, without the webhook's `[constraint] `.
fn without_constraint(message: String) -> String {
    let own = message.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    own.map(|(_, own)| own.to_owned()).unwrap_or(message)
}

impl Assertion {
    fn mismatch(
        &self,
        violations: &[String],
        document: &Document,
        at: &FieldPath,
    ) -> Result<Option<String>, Problem> {
        let pattern = self.message.as_deref().map(Regex::new).transpose();
        let pattern = pattern.map_err(|error| {
            document.problem(&at.key("message"), format!("invalid regular expression: {error}"))
        })?;
        let found = violations
            .iter()
            .filter(|message| pattern.as_ref().is_none_or(|pattern| pattern.is_match(message)))
            .count();
        let exactly = match &self.violations {
            None | Some(Value::Bool(true)) => None,
            Some(Value::Bool(false)) => Some(0),
            Some(word) if word == "yes" => None,
            Some(word) if word == "no" => Some(0),
            Some(number) => {
                Some(number.as_u64().and_then(|number| usize::try_from(number).ok()).ok_or_else(
                    || {
                        document.problem(
                            &at.key("violations"),
                            "`violations` must be yes, no, or a whole number, 0 or more",
                        )
                    },
                )?)
            }
        };
        if exactly.map_or(found > 0, |wanted| found == wanted) {
            return Ok(None);
        }
        let wanted = match exactly {
            None => "at least 1 violation".to_owned(),
            Some(1) => "1 violation".to_owned(),
            Some(wanted) => format!("{wanted} violations"),
        };
        let matching = self
            .message
            .as_ref()
            .map(|pattern| format!(" matching `{}`", printable(pattern)))
            .unwrap_or_default();
        Ok(Some(format!("expected {wanted}{matching}, but found {found}")))
    }
}
