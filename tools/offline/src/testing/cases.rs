//! Runs a Test.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use postern_core::Operation;
use postern_module::{MODULE_FILES, PEPR_ENTRY};
use postern_source::{Document, FieldPath, Problem, Problems, nearest, printable};
use serde_json::Map;

use super::Defaults;
use super::expectation::mismatches;
use super::fixtures::Fixtures;
use super::format::{Case, Spec, Test};
use super::results::{Outcome, Results};
use crate::request::is_review;
use crate::{Client, Engine, Loader, Request};

/// What the cases of one Test share.
struct Setup<'a> {
    fixtures: Fixtures<'a>,
    policies: Vec<PathBuf>,
    context: Vec<Document>,
    engine: Engine,
    rules: Vec<Arc<str>>,
    as_written: bool,
}

pub async fn run(document: &Document, defaults: &Defaults, loader: &Loader, results: &mut Results) {
    let (root, group) = (FieldPath::root(), document.name().unwrap_or(document.file_name()));
    let mut problems = Problems::default();
    let loaded = match document.parse::<Test>(&root, &mut problems) {
        Some(Test { spec, .. }) => {
            let setup =
                Setup::load(Fixtures { document, loader }, &spec, defaults, &mut problems).await;
            setup.map(|setup| (spec, setup))
        }
        None => None,
    };
    let (spec, setup) = match results.settle(loaded, problems) {
        Ok(loaded) => loaded,
        Err(outcome) => return results.record(document, &root, group, "", outcome),
    };
    results.expect_rules(&setup.policies, setup.rules.iter().cloned());
    for (index, case) in spec.cases.iter().enumerate() {
        let at = root.key("spec").key("cases").index(index);
        let outcome = setup.run_case(case, &at, results).await.unwrap_or_else(|outcome| outcome);
        results.record(document, &at, group, &case.name, outcome);
    }
}

impl<'a> Setup<'a> {
    async fn load(
        fixtures: Fixtures<'a>,
        spec: &Spec,
        defaults: &Defaults,
        problems: &mut Problems,
    ) -> Option<Self> {
        let at = FieldPath::root().key("spec");
        if spec.cases.is_empty() {
            problems.push(fixtures.document.problem(&at.key("cases"), "this Test has no cases"));
        }
        let locate = |(index, name): (usize, &String)| {
            fixtures.locate(&at.key("policies").index(index), name)
        };
        let policies =
            match spec.policies.iter().enumerate().map(locate).collect::<Result<Vec<_>, _>>() {
                Ok(named) if !named.is_empty() => named,
                Ok(_) if defaults.policies.is_empty() => vec![enclosing_module(fixtures.folder())],
                Ok(_) => defaults.policies.clone(),
                Err(problem) => {
                    problems.push(problem);
                    return None;
                }
            };
        let context = fixtures.all_objects(&at.key("context"), &spec.context, problems);
        let engine = fixtures.loader.load(&policies, &context, problems).await?;
        let as_written = spec.as_written.unwrap_or(defaults.as_written);
        Some(Self { fixtures, policies, context, rules: engine.rules(), engine, as_written })
    }

    async fn run_case(
        &self,
        case: &Case,
        at: &FieldPath,
        results: &mut Results,
    ) -> Result<Outcome, Outcome> {
        let Self { fixtures, policies, .. } = self;
        let mut problems = Problems::default();
        self.check_rule_names(case, at, &mut problems);
        let objects = fixtures.objects(&at.key("object"), &case.object, &mut problems);
        let old_object = case.old_object.as_ref().and_then(|input| {
            let at = at.key("oldObject");
            fixtures.single(&at, fixtures.objects(&at, input, &mut problems), &mut problems)
        });
        let mut own_engine = None;
        if case.context.is_empty() {
            problems.extend(
                self.engine.launched.reset(&self.context).await.err().into_iter().flatten(),
            );
        } else {
            let context = [
                self.context.clone(),
                fixtures.all_objects(&at.key("context"), &case.context, &mut problems),
            ]
            .concat();
            own_engine = fixtures.loader.load(policies, &context, &mut problems).await;
        }
        let engine = results.settle(Some(own_engine.as_ref().unwrap_or(&self.engine)), problems)?;

        let mut lines = Vec::new();
        for object in &objects {
            let request = self.request(case, at, object, old_object.as_ref(), engine)?;
            let admission = engine.admit(&request, case.phase.map(Into::into), false).await?;
            results.reach(policies, &admission);
            let found = mismatches(&case.expect, &request.written, &admission);
            if objects.len() > 1 && !found.is_empty() {
                lines.push(
                    printable(&format!(
                        "{} ({}:{}):",
                        request.title(),
                        object.file_name(),
                        object.line()
                    ))
                    .into_owned()
                    .into(),
                );
            }
            lines.extend(found);
        }
        Ok(Outcome::from_mismatches(lines))
    }

    fn check_rule_names(&self, case: &Case, at: &FieldPath, problems: &mut Problems) {
        let (document, at) = (self.fixtures.document, at.key("expect"));
        let known = || self.rules.iter().map(|rule| &**rule);
        let mut check = |name: &str, point: &dyn Fn(String) -> Problem| {
            if known().all(|rule| rule != name) {
                let unqualified = known().find(|rule| {
                    rule.split_once('/').is_some_and(|(owner, rule)| rule == name || owner == name)
                });
                let help = match unqualified.or_else(|| nearest(name, known())) {
                    Some(rule) => format!("did you mean `{rule}`?"),
                    None => "`postern eval --explain` lists the rules".to_owned(),
                };
                problems.push(point(format!("there is no rule `{name}`")).with_help(help));
            }
        };
        for (index, name) in case.expect.denied_by.iter().flatten().enumerate() {
            check(name, &|message| document.problem(&at.key("deniedBy").index(index), message));
        }
        for name in case.expect.rules.keys() {
            check(name, &|message| document.problem_at_key(&at.key("rules").key(name), message));
        }
    }

    fn request(
        &self,
        case: &Case,
        at: &FieldPath,
        object: &Document,
        old: Option<&Document>,
        engine: &Engine,
    ) -> Result<Request, Problem> {
        let user = case.user.as_ref();
        let client = Client {
            namespace: Some(
                case.namespace.as_deref().unwrap_or(Client::DEFAULT_NAMESPACE).to_owned(),
            ),
            username: user
                .and_then(|user| user.username.as_deref())
                .unwrap_or(Client::DEFAULT_USER)
                .to_owned(),
            groups: user.map(|user| user.groups.clone()).unwrap_or_default(),
            as_written: case.as_written.unwrap_or(self.as_written),
        };
        let refuse = |field: &str, reason: &str| {
            Err(self
                .fixtures
                .document
                .problem_at_key(&at.key(field), format!("`{field}` {reason}")))
        };
        if is_review(object) {
            let given = [
                ("operation", case.operation.is_some()),
                ("oldObject", old.is_some()),
                ("subresource", case.subresource.is_some()),
                ("user", user.is_some() && object.value().pointer("/request/userInfo").is_some()),
            ];
            return match given.into_iter().find(|(_, given)| *given) {
                Some((field, _)) => {
                    refuse(field, "belongs in the AdmissionReview that this case sends")
                }
                None => Request::new(object, &engine.kinds, &client),
            };
        }
        let operation = case
            .operation
            .map_or(if old.is_some() { Operation::Update } else { Operation::Create }, Into::into);
        let mut request = Map::new();
        request.insert("operation".to_owned(), operation.as_str().into());
        request.insert("subResource".to_owned(), case.subresource.clone().into());
        request.insert("object".to_owned(), object.value().clone());
        if operation == Operation::Update {
            request.insert("oldObject".to_owned(), old.unwrap_or(object).value().clone());
        } else if old.is_some() {
            return refuse(
                "oldObject",
                "goes only with the operation `update`; a deletion takes `object`",
            );
        }
        Request::complete(object, request, &engine.kinds, &client)
    }
}

/// The nearest folder, from `folder` upwards, that is a module; else `folder` itself.
fn enclosing_module(folder: &Path) -> PathBuf {
    let Ok(real) = folder.canonicalize() else { return folder.to_owned() };
    let nearest_with = |names: &[&str]| {
        real.ancestors().find(|folder| names.iter().any(|name| folder.join(name).is_file()))
    };
    let module =
        nearest_with(&MODULE_FILES).or_else(|| nearest_with(&[PEPR_ENTRY])).unwrap_or(&real);
    let here = std::env::current_dir().unwrap_or_default();
    module
        .strip_prefix(here)
        .map_or_else(|_| module.to_owned(), |relative| Path::new(".").join(relative))
}
