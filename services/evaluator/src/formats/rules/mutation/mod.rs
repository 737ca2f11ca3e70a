//! `mutate`.

mod edit;
mod patch;
mod removal;
mod server_defaults;
mod shapes;
mod types;

use edit::{Edit, Rendered};
use patch::PatchTemplate;
use postern_cel::{Budget, Evaluation};
use postern_core::{ANY, Outcome, Paths, Verdict};
use postern_json::Document;
use postern_module::Selector;
use postern_schema::{Kinds, Shape};
use postern_source::FieldPath;
use serde_json::Value;
use server_defaults::Level;
pub(super) use shapes::Shapes;

use super::spec::{EditSpec, MutateSpec};
use super::workloads;
use crate::check::{Check, Halt, Request};
use crate::expression::{CONTAINER_LISTS, Compiler, Run, Scope, container_environment, pod_path};

/// The steps of a mutation, in the order in which they run.
pub(super) struct Mutation {
    patch: PatchTemplate,
    object: Edit,
    pod: Option<Edit>,
    containers: Option<Edit>,
    /// Changing a Deployment's ReplicaSet makes the Deployment create another, without end.
    spares_controlled: bool,
    /// It is for every kind, so it spares those workloads only its `pod` and `containers` steps.
    is_for_any_kind: bool,
    names_events: bool,
    /// A request for a debug container comes without the rule having named it.
    reaches_debugging: bool,
}

impl Mutation {
    pub(super) fn compile(
        spec: MutateSpec,
        selector: &Selector,
        kinds: &Kinds,
        at: &FieldPath,
        compiler: &mut Compiler<'_>,
    ) -> Self {
        let MutateSpec { patch, remove, merge, defaults, pod, containers, .. } = spec;
        let object = EditSpec { condition: None, remove, merge, defaults };
        if patch.is_empty() && object.is_empty() && pod.is_none() && containers.is_none() {
            let help = "give it `merge`, `defaults`, `remove`, `patch`, `pod` or `containers`";
            compiler.problems.push(
                compiler.document.problem(at, "this mutation changes nothing").with_help(help),
            );
        }
        for (field, part) in [("pod", &pod), ("containers", &containers)] {
            if let Some(fault) =
                part.as_ref().and_then(|part| shapes::check_pod_part(part, selector, kinds))
            {
                compiler.problems.push(compiler.document.problem_at_key(&at.key(field), fault));
            }
        }
        let steps = [
            (Some(&object), Level::Object, at.clone()),
            (pod.as_ref(), Level::Pod, at.key("pod")),
            (containers.as_ref(), Level::Container, at.key("containers")),
        ];
        for (step, level, at) in steps {
            let check =
                |step| server_defaults::check(step, level, selector, compiler.document, &at);
            compiler.problems.extend(step.map(check).unwrap_or_default());
        }
        let patch = PatchTemplate::compile(&patch, &at.key("patch"), compiler);
        let object = Edit::compile(object, &Shapes::of_objects(selector, kinds), at, compiler);
        let pod =
            pod.map(|spec| Edit::compile(spec, &Shapes::of_pod(kinds), &at.key("pod"), compiler));
        let environment = container_environment(compiler.environment);
        let mut compiler = Compiler {
            environment: &environment,
            document: compiler.document,
            problems: compiler.problems,
        };
        let containers = containers.map(|spec| {
            Edit::compile(spec, &Shapes::of_container(kinds), &at.key("containers"), &mut compiler)
        });
        Self {
            patch,
            object,
            pod,
            containers,
            spares_controlled: selector.names_workloads,
            is_for_any_kind: selector.filter.targets.iter().any(|target| target.kind == ANY),
            names_events: selector.names_events,
            reaches_debugging: selector.debug_containers.is_some(),
        }
    }

    /// Runs the `containers` step on a Pod or template that the other steps have finished with.
    fn edit_containers(
        edit: &Edit,
        pod: &mut Value,
        shape: Shape<'_>,
        request: &Request<'_>,
        budget: &mut Budget,
    ) -> Result<(), Halt> {
        let is_debugging = request.subject.subresource == "ephemeralcontainers";
        for list in
            CONTAINER_LISTS.into_iter().filter(|it| !is_debugging || *it == "ephemeralContainers")
        {
            let containers = pod
                .get_mut("spec")
                .and_then(|spec| spec.get_mut(list))
                .and_then(Value::as_array_mut);
            for container in containers.into_iter().flatten() {
                request.check_time()?;
                let view = Document::from_value(container)
                    .map_err(|error| Halt::Failed(error.to_string()))?;
                let scope = Scope::of_container(request, view.root());
                let rendered =
                    edit.render(&mut Run { evaluation: Evaluation::new(&scope), budget })?;
                rendered.apply(container, shape.field("spec").field(list).item())?;
            }
        }
        Ok(())
    }
}

impl Check for Mutation {
    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        let (Some(mutated), Some(original)) = (request.mutated, request.review.object()) else {
            return Ok(Verdict::Skipped("there is no object to change".into()).into());
        };
        if self.spares_controlled && workloads::is_controlled(request, original) {
            return Ok(Verdict::Skipped("a controller owns this workload".into()).into());
        }
        let (scope, mut budget) = (Scope::current(request), request.cel_budget());
        let mut run = Run { evaluation: Evaluation::new(&scope), budget: &mut budget };
        // The other steps were for the Pod's creation, and a `patch` may not apply twice.
        let only_containers =
            self.reaches_debugging && request.subject.subresource == "ephemeralcontainers";
        let (patch, object_edit) = match only_containers {
            true => Default::default(),
            false => (self.patch.render(&mut run)?, self.object.render(&mut run)?),
        };
        let spares_pod = self.is_for_any_kind
            && !only_containers
            && (workloads::is_controlled(request, original)
                || !self.names_events && workloads::has_fixed_pod(request));
        let pod_at = pod_path(request.kinds, request.subject.kind, original);
        let pod_at = pod_at.as_deref().filter(|_| !spares_pod);
        let pod_edit = self
            .pod
            .as_ref()
            .filter(|_| pod_at.is_some() && !only_containers)
            .map(|edit| edit.render(&mut run))
            .transpose()?;
        let pod_edit: Rendered<'_> = pod_edit.unwrap_or_default();

        let mut paths = Paths::touched_by(&patch);
        object_edit.add_paths(&mut paths);
        if let Some(pod_paths) = pod_at.and_then(|at| paths.under(at.iter().copied())) {
            pod_edit.add_paths(pod_paths);
            CONTAINER_LISTS
                .iter()
                .filter(|_| self.containers.is_some())
                .for_each(|list| pod_paths.add(["spec", list]));
        }
        let before = mutated.draft.excerpt(&paths);
        let mut after = before.clone();

        if !patch::apply(&mut after, &patch)? {
            return Ok(Verdict::Skipped("a `test` of its patch does not hold".into()).into());
        }
        object_edit.apply(&mut after, request.shape())?;
        if let Some((pod, shape)) = pod_at.and_then(|at| descend(&mut after, request.shape(), at)) {
            // A custom kind's definition often leaves its template open, yet it merges like any Pod.
            let shape = if shape.is_closed() { shape } else { shapes::pod(request.kinds) };
            pod_edit.apply(pod, shape)?;
            if let Some(edit) = &self.containers {
                Self::edit_containers(edit, pod, shape, request, &mut budget)?;
            }
        }
        let difference = json_patch::diff(&before, &after);
        types::check_patch(&difference, request.shape()).map_err(Halt::Failed)?;
        Ok(Verdict::patched(difference).into())
    }
}

fn descend<'v, 's>(
    value: &'v mut Value,
    shape: Shape<'s>,
    keys: &[&str],
) -> Option<(&'v mut Value, Shape<'s>)> {
    keys.iter().try_fold((value, shape), |(value, shape), key| {
        Some((value.get_mut(key)?, shape.field(key)))
    })
}
