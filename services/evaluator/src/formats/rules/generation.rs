//! `generate`: an object that should exist because of another. The watcher writes it.

use postern_cel::Evaluation;
use postern_core::{ClusterKind, Generates, Operation};
use postern_json::Node;
use postern_module::{Selector, check_label_name};
use postern_schema::Kinds;
use postern_source::{Document, FieldPath, Problem, nearest};
use serde_json::Value;

use super::mutation::Shapes;
use super::spec::{GenerateSpec, RuleSpec};
use crate::check::{Halt, Request};
use crate::effect::{Effect, Plan, Reconciler};
use crate::expression::{Compiler, Run, Scope, Template};

const METADATA: [&str; 4] = ["name", "namespace", "labels", "annotations"];

pub(super) struct Generation {
    pub(super) generates: Generates,
    template: Template,
    /// `None` for a kind that is not known.
    namespaced: Option<bool>,
}

impl Generation {
    pub(super) fn compile(
        spec: GenerateSpec,
        kinds: &Kinds,
        at: &FieldPath,
        compiler: &mut Compiler<'_>,
    ) -> Option<Self> {
        let document = compiler.document;
        for index in (0..spec.namespaces.len())
            .filter(|index| spec.namespaces.get(*index).is_some_and(|it| !it.is_empty()))
        {
            check_label_name(document, &at.key("namespaces").index(index), compiler.problems);
        }
        let (object, at) = (Value::from(spec.object), at.key("object"));
        let template = Template::compile(&object, &at, compiler);
        compiler.problems.extend(check_metadata(&object["metadata"], document, &at));
        let mut literal = |field| {
            let text = object[field]
                .as_str()
                .filter(|text| !text.is_empty() && !text.contains(['$', '*']));
            if text.is_none() {
                let place = if object[field].is_null() { at.clone() } else { at.key(field) };
                let problem = document
                    .problem(&place, format!("a generated object needs a literal `{field}`"));
                compiler
                    .problems
                    .push(problem.with_help("what a rule may write must be known before it runs"));
            }
            text
        };
        let (api_version, kind) = literal("apiVersion").zip(literal("kind"))?;
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let known = kinds.get(group, version, kind);
        match known {
            Some(_) => Shapes::of(kinds.shape(group, version, kind)).check_value(
                &object,
                document,
                &at,
                compiler.problems,
            ),
            None => compiler.problems.extend(misspelt(group, kind, kinds).map(|help| {
                document
                    .problem(
                        &at.key("kind"),
                        format!("{api_version} is not known to have the kind `{kind}`"),
                    )
                    .with_help(help)
                    .as_warning()
            })),
        }
        let [group, version, kind] = [group, version, kind].map(String::from);
        let kind = ClusterKind {
            group,
            version,
            kind,
            resource: known.map(|it| it.plural.clone()).unwrap_or_default(),
        };
        Some(Self {
            generates: Generates {
                kind,
                namespaces: spec.namespaces,
                adopt: spec.adopt,
                deletion_policy: spec.deletion_policy,
            },
            template,
            namespaced: known.map(|it| it.namespaced),
        })
    }
}

impl Reconciler for Generation {
    fn plan(&self, request: &Request<'_>) -> Result<Plan, Halt> {
        let (scope, mut budget) = (Scope::current(request), request.cel_budget());
        let mut run = Run { evaluation: Evaluation::new(&scope), budget: &mut budget };
        let mut value = self.template.render(&mut run)?.unwrap_or_default();
        // The watcher is what enforces this. Saying it here lets `eval` say it too.
        let given = value["metadata"]["namespace"].as_str().filter(|it| !it.is_empty());
        let namespace = match (self.namespaced, given.or(request.subject.namespace)) {
            (Some(false), _) => Some(String::new()),
            (Some(true), None) => {
                let cause = "its object needs a metadata.namespace, since its trigger is in none";
                return Err(Halt::Failed(cause.into()));
            }
            (_, namespace) => namespace.map(str::to_owned),
        };
        if let Some(namespace) = namespace {
            let own = request
                .object()
                .and_then(|it| it.at(&["metadata", "namespace"]))
                .and_then(Node::as_str);
            self.generates
                .check_namespace(own.unwrap_or_default(), request.subject.namespace, &namespace)
                .map_err(Halt::Failed)?;
            if let Some(Value::Object(metadata)) = value.get_mut("metadata")
                && !namespace.is_empty()
            {
                metadata.insert("namespace".into(), namespace.into());
            }
        }
        Ok(Plan::Apply(vec![Effect::Generate(value)]))
    }
}

/// What a rule says that means nothing outside admission.
pub(super) fn check_rule(
    spec: &RuleSpec,
    selector: &Selector,
    document: &Document,
    at: &FieldPath,
) -> Vec<Problem> {
    let (targets, when) = (&selector.filter.targets, at.key("when"));
    let lacks = |operation| targets.iter().any(|target| !target.operations.contains(&operation));
    let faults = [
        (spec.on_error.is_some(), at.key("onError"), "onError"),
        (
            targets.iter().any(|target| !target.subresource.is_empty()),
            when.key("subresources"),
            "subresources",
        ),
        (
            targets.iter().flat_map(|target| &target.operations).any(|it| !it.writes()),
            when.key("events"),
            "events: delete",
        ),
        (selector.filter.deleting == Some(true), when.key("deleting"), "deleting: true"),
    ];
    let help = "it keeps its object for as long as the trigger exists and matches, and never judges a request";
    let refuse = |(_, at, what): &(bool, FieldPath, &str)| {
        document.problem(at, format!("a `generate` rule cannot have `{what}`")).with_help(help)
    };
    let mut problems: Vec<_> = faults.iter().filter(|(holds, ..)| *holds).map(refuse).collect();
    if problems.is_empty() && (lacks(Operation::Create) || lacks(Operation::Update)) {
        problems.push(
            document
                .problem(&when.key("events"), "`events` does not narrow a `generate` rule")
                .with_help(help)
                .as_warning(),
        );
    }
    problems
}

fn check_metadata(metadata: &Value, document: &Document, at: &FieldPath) -> Vec<Problem> {
    let keys = metadata.as_object().into_iter().flat_map(|members| members.keys());
    let mut problems: Vec<_> = (keys.filter(|key| !METADATA.contains(&key.as_str())))
        .map(|key| {
            let help = match nearest(key, METADATA) {
                Some(known) => format!("did you mean `{known}`?"),
                None => "it takes name, namespace, labels and annotations; Postern sets the owner"
                    .into(),
            };
            document
                .problem_at_key(
                    &at.key("metadata").key(key),
                    format!("a generated object cannot have `metadata.{key}`"),
                )
                .with_help(help)
        })
        .collect();
    if !metadata["name"].is_string() {
        problems.push(document.problem(at, "a generated object needs a `metadata.name`"));
    }
    problems
}

/// A kind in a group that is not known at all is most likely a custom one, and no mistake.
fn misspelt(group: &str, kind: &str, kinds: &Kinds) -> Option<String> {
    let in_group: Vec<_> =
        kinds.all().filter(|known| known.group == group).map(|known| known.kind.as_str()).collect();
    match nearest(kind, in_group.iter().copied()).filter(|known| *known != kind) {
        Some(known) => Some(format!("did you mean `{known}`?")),
        None => (!in_group.is_empty()).then(|| "check `apiVersion` and `kind`".to_owned()),
    }
}
