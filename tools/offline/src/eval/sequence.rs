//! Admits inputs one after another, so that each finds those that were stored before it.

use std::collections::HashMap;

use postern_core::{GroupVersion, Phase};
use postern_schema::Kinds;
use postern_source::{Document, Problem, Problems};
use serde_json::Value;

use super::inputs::is_namespace;
use super::{Context, Judged, pods};
use crate::request::{is_review, learn_kinds};
use crate::{Admission, Client, Engine, Request};

/// What must exist before some other object can. Helm and Argo CD send these first.
#[derive(PartialEq, Eq, Hash)]
enum Prerequisite<'a> {
    Namespace(&'a str),
    /// Of this group and kind.
    Definition(&'a str, &'a str),
}

pub(crate) struct Sequence<'a> {
    engine: &'a Engine,
    context: &'a Context,
    inputs: &'a [Document],
    client: &'a Client,
    pub(super) kinds: Kinds,
    /// Run only this phase.
    pub(super) phase: Option<Phase>,
    /// Note the rules that did not run.
    pub(super) explain: bool,
    position: usize,
    /// The position of each that nothing has asked for yet.
    prerequisites: HashMap<Prerequisite<'a>, usize>,
    /// The results of those that were admitted ahead of their turn.
    early: HashMap<usize, Result<Judged, Problem>>,
}

impl<'a> Sequence<'a> {
    pub(crate) fn new(
        engine: &'a Engine,
        context: &'a Context,
        inputs: &'a [Document],
        client: &'a Client,
        problems: &mut Problems,
    ) -> Self {
        let mut kinds = context.kinds(engine);
        learn_kinds(&mut kinds, inputs, problems);
        // Of two alike, the first counts.
        let provided = inputs.iter().enumerate().rev();
        let provided = provided.filter_map(|(at, input)| Some((provides(input.value())?, at)));
        Self {
            engine,
            context,
            inputs,
            client,
            kinds,
            phase: None,
            explain: false,
            position: 0,
            prerequisites: provided.collect(),
            early: HashMap::new(),
        }
    }

    /// What becomes of the next input.
    pub(crate) async fn next(&mut self) -> Option<Result<Judged, Problem>> {
        let (inputs, client, at) = (self.inputs, self.client, self.position);
        let input = inputs.get(at)?;
        self.position += 1;
        if let Some(result) = self.early.remove(&at) {
            return Some(result);
        }
        for needed in needs(input.value(), client.namespace.as_deref()) {
            let later = self.prerequisites.remove(&needed).filter(|later| *later > at);
            if let Some((later, input)) = later.and_then(|it| Some((it, inputs.get(it)?))) {
                let result = self.judge(input).await;
                self.early.insert(later, result);
            }
        }
        Some(self.judge(input).await)
    }

    async fn judge(&self, input: &Document) -> Result<Judged, Problem> {
        let request = Request::new(input, &self.kinds, self.client)?;
        let admission = self.admit(&request).await?;
        let is_stored = admission.allowed
            && *request.field("dryRun") != true
            && request.field("subResource").as_str().is_none_or(str::is_empty);
        let stored = &admission.stored;
        match request.field("operation").as_str().filter(|_| is_stored) {
            Some("CREATE") if stored.is_object() => {
                self.engine.store(&self.context.after_applying(stored.clone()).await);
            }
            Some("UPDATE") if stored.is_object() => self.engine.store(stored),
            Some("DELETE") => self.engine.delete(request.field("oldObject")),
            _ => {}
        }
        let makes_pods = is_stored && !is_review(input) && !self.client.as_written;
        let pod = match makes_pods {
            true => pods::judge(self, input, stored).await?,
            false => None,
        };
        Ok(Judged { request, admission, pod })
    }

    pub(super) async fn admit(&self, request: &Request) -> Result<Admission, Problem> {
        if let Err(problems) = self.engine.catch_up(request.kind()).await {
            let cause = problems.iter().map(Problem::message).collect::<Vec<_>>().join("; ");
            return Err(Problem::general(format!("the backends did not start again: {cause}")));
        }
        self.engine.admit(request, self.phase, self.explain).await
    }

    pub(super) fn engine(&self) -> &Engine {
        self.engine
    }

    pub(super) fn client(&self) -> &Client {
        self.client
    }
}

fn provides(object: &Value) -> Option<Prerequisite<'_>> {
    let text = |pointer| object.pointer(pointer)?.as_str();
    if is_namespace(object) {
        Some(Prerequisite::Namespace(text("/metadata/name")?))
    } else if object["kind"] == "CustomResourceDefinition" {
        Some(Prerequisite::Definition(text("/spec/group")?, text("/spec/names/kind")?))
    } else {
        None
    }
}

/// Of a manifest or a review.
fn needs<'a>(input: &'a Value, default_namespace: Option<&'a str>) -> Vec<Prerequisite<'a>> {
    let mut objects = ["/request/object", "/request/oldObject"].into_iter();
    let object = objects.find_map(|at| input.pointer(at).filter(|it| it.is_object()));
    let object = object.unwrap_or(input);
    if provides(object).is_some() {
        return Vec::new();
    }
    let text = |value: &'a Value| value.as_str().filter(|text| !text.is_empty());
    let namespace = text(&object["metadata"]["namespace"]).or(text(&input["request"]["namespace"]));
    let group = GroupVersion::of(text(&object["apiVersion"]).unwrap_or_default(), "").group;
    let definition = text(&object["kind"]).map(|kind| Prerequisite::Definition(group, kind));
    namespace
        .or(default_namespace)
        .map(Prerequisite::Namespace)
        .into_iter()
        .chain(definition)
        .collect()
}
