//! The engine `Rego`: what a template is given, and how its violations are read.

use std::collections::BTreeSet;
use std::time::Instant;

use postern_core::Operation;
use postern_json::Node;
use postern_rego::{Budget, CompileError, EvalError, Program, Reads, Sources, Value, Version};
use postern_source::{Document, FieldPath, Problems};
use serde::Deserialize;

use super::inventory::Inventory;
use super::matching::is_namespace;
use super::{EnforcementPoint, audit};
use crate::check::{Halt, Request};
use crate::lookups::cluster::Cluster;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Source {
    rego: String,
    #[serde(default)]
    libs: Vec<String>,
    #[serde(default)]
    version: VersionSpec,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum VersionSpec {
    // A cluster exports the default as an empty string.
    #[default]
    #[serde(alias = "")]
    V0,
    V1,
}

impl Source {
    pub(super) fn v0(rego: &str, libs: &[String]) -> Self {
        Self { rego: rego.to_owned(), libs: libs.to_vec(), version: VersionSpec::V0 }
    }

    /// Compiles the `rego` and `libs` that stand under `at`.
    pub(super) fn compile(
        &self,
        document: &Document,
        at: &FieldPath,
        problems: &mut Problems,
    ) -> Option<Program> {
        let version = match self.version {
            VersionSpec::V0 => Version::V0,
            VersionSpec::V1 => Version::V1,
        };
        let sources = Sources {
            main: &self.rego,
            libraries: &self.libs,
            version,
            rule: "violation",
            data: &["inventory"],
        };
        let place = |CompileError { module, line, column, message }| {
            let library =
                module.checked_sub(1).and_then(|index| Some((index, self.libs.get(index)?)));
            let (at, text) = library.map_or((at.key("rego"), &self.rego), |(index, text)| {
                (at.key("libs").index(index), text)
            });
            document.problem_within(
                &at,
                rest_of_line(text, line, column),
                format!("bad Rego: {message}"),
            )
        };
        Program::compile(&sources)
            .map_err(|errors| problems.extend(errors.into_iter().map(place)))
            .ok()
    }
}

/// The bytes from a column to the end of its line. Past the end, they are those of the last line.
fn rest_of_line(text: &str, number: usize, column: usize) -> std::ops::Range<usize> {
    let lines = text.trim_end().split_inclusive('\n').take(number.max(1));
    let (end, line) = lines.fold((0, ""), |(end, _), line| (end + line.len(), line));
    let skipped = line.trim_end().char_indices().nth(column.saturating_sub(1));
    let rest = line[skipped.map_or(0, |(offset, _)| offset)..].trim_start();
    end - rest.len()..end - rest.len() + rest.trim_end().len()
}

pub(super) fn reads_inventory(program: &Program) -> bool {
    program.mentions("inventory")
}

/// What all the Rego templates of one revision have in common.
pub(super) struct Shared {
    /// The parts of the review that any of them reads.
    review: Reads,
    enforcement_point: EnforcementPoint,
    inventory: Inventory,
    /// The `data` of a template that does not read the inventory.
    no_data: Value,
}

/// The review as Rego reads it, converted once for all the bindings of a call.
struct Converted(Value);

impl Shared {
    pub(super) fn new<'p>(
        programs: impl Iterator<Item = &'p Program>,
        enforcement_point: EnforcementPoint,
        inventory: Inventory,
    ) -> Self {
        let mut review = Reads::default();
        for program in programs {
            review.extend(program.input_reads().member("review").unwrap_or(&Reads::default()));
        }
        Self { review, enforcement_point, inventory, no_data: Value::object([]) }
    }

    /// Rego's `data`. Only a template that reads the inventory depends on the cluster.
    pub(super) fn data(
        &self,
        program: &Program,
        cluster: &Cluster<'_>,
        deadline: Option<Instant>,
    ) -> Result<Value, Halt> {
        if reads_inventory(program) {
            self.inventory.data(cluster, deadline)
        } else {
            Ok(self.no_data.clone())
        }
    }

    /// Each violation's `msg`, in Gatekeeper's order. Only one with other `details` is repeated.
    pub(super) fn violations(
        &self,
        program: &Program,
        parameters: &Value,
        request: &Request<'_>,
    ) -> Result<Vec<String>, Halt> {
        let convert = || Converted(review(request, &self.review));
        let mut review = request.scratch.get_or_init(convert).0.clone();
        if self.enforcement_point == EnforcementPoint::Webhook
            && program.mentions("namespaceObject")
            && let Some(namespace) = request.namespace_object()?
        {
            review.insert(&["namespaceObject"], Value::from_node(namespace, &Reads::Everything));
        }
        let input = Value::object([("parameters", parameters.clone()), ("review", review)]);
        let budget = Budget { steps: request.limits.rego_steps, deadline: request.deadline };
        let data = self.data(program, request.cluster, Some(request.deadline))?;
        let found = program.evaluate(&input, &data, budget).map_err(|error| match error {
            EvalError::DeadlinePassed => Halt::OutOfTime,
            EvalError::BudgetExhausted => Halt::Failed(format!(
                "its Rego took more than {} steps; see --max-rego-steps",
                budget.steps
            )),
            EvalError::Failed(cause) => Halt::Failed(cause),
        })?;
        let entry = |it: Value| {
            Some((it.get("details").unwrap_or_else(|| Value::object([])), it.get("msg")?))
        };
        let violations: BTreeSet<_> =
            found.iter().flat_map(Value::keys).filter_map(entry).collect();
        let not_text = || Halt::Failed("a violation's `msg` is not a string".into());
        violations.iter().map(|(_, message)| message.to_text().ok_or_else(not_text)).collect()
    }
}

/// `input.review`: the request as Gatekeeper writes it out again.
fn review(request: &Request<'_>, reads: &Reads) -> Value {
    let always =
        ["object", "oldObject", "options", "namespaceObject"].map(|key| (key, Value::NULL));
    let is_kept = |(key, value): &(&str, Node<'_>)| match *key {
        "namespace" if is_namespace(request) => false,
        "name" | "namespace" | "subResource" | "requestSubResource" => {
            value.as_str().is_some_and(|it| !it.is_empty())
        }
        _ => true,
    };
    let (sent, object) = match audit::request(request) {
        Some(audited) => (audited, request.review.object()),
        None => {
            let is_deletion = request.subject.operation == Operation::Delete;
            (request.review.request(), request.review.old_object().filter(|_| is_deletion))
        }
    };
    let sent = sent.as_object().into_iter().flat_map(|it| it.iter()).filter(is_kept);
    let members = sent.chain(object.map(|object| ("object", object)));
    let read =
        members.filter_map(|(key, value)| Some((key, Value::from_node(value, reads.member(key)?))));
    Value::object(always.into_iter().filter(|(key, _)| reads.member(key).is_some()).chain(read))
}
