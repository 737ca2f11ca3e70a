//! A Constraint: its template's code, with parameters, for the objects that it matches.

use std::sync::Arc;

use postern_core::{Binding, Denial, Mode, OnError, Outcome, Phase, Verdict};
use postern_module::Confinement;
use postern_source::{Document, FieldPath, Problems};
use serde::Deserialize;
use serde_json::{Value, json};

use super::enforcement::{Action, Modes, ScopedAction};
use super::exemptions::Exemptions;
use super::matching::{Match, Scope};
use super::rego::Shared;
use super::targets;
use super::template::{Engine, Template};
use crate::check::{Check, Halt, Handler, Request};
use crate::formats::{Sources, envelope, left_out};
use crate::lookups::cluster::Cluster;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct ConstraintSpec {
    #[serde(rename = "match")]
    matching: Match,
    parameters: Option<Value>,
    enforcement_action: Action,
    scoped_enforcement_actions: Vec<ScopedAction>,
}

struct Constraint {
    name: String,
    modes: Modes,
    template: Arc<Template>,
    shared: Arc<Shared>,
    /// `None` in a gator suite, which spares no namespace.
    exemptions: Option<Arc<Exemptions>>,
    matching: Match,
    /// As Rego reads them.
    parameters: postern_rego::Value,
    /// As CEL reads it.
    object: postern_json::Document,
}

/// `None` if none of its enforcement points applies.
fn modes_of(
    spec: &ConstraintSpec,
    template: &Template,
    document: &Document,
    sources: &Sources<'_>,
    problems: &mut Problems,
) -> Option<Modes> {
    let at = FieldPath::root().key("spec");
    let scoped = &spec.scoped_enforcement_actions;
    let modes = Modes::of(
        spec.enforcement_action,
        scoped,
        sources.options.enforcement_point,
        template.rego().is_none(),
    );
    let applies = modes.admission.or(modes.scans).is_some();
    if spec.enforcement_action == Action::Scoped && scoped.is_empty() {
        problems.push(
            document
                .problem(&at.key("enforcementAction"), "`scoped` needs `scopedEnforcementActions`"),
        );
    } else if !applies {
        let message = "none of these enforcement points applies, so the constraint does nothing";
        problems.push(
            document.problem_at_key(&at.key("scopedEnforcementActions"), message).as_warning(),
        );
    }
    applies.then_some(modes)
}

/// `None` if it has a fault, or if no request can reach it.
pub(super) fn compile(
    document: &Document,
    template: &Arc<Template>,
    shared: &Arc<Shared>,
    exemptions: Option<&Arc<Exemptions>>,
    sources: &Sources<'_>,
    problems: &mut Problems,
) -> Option<(Binding, Handler)> {
    let spec: Option<ConstraintSpec> = envelope::read_spec(document, problems)?;
    let (spec, at) = (spec.unwrap_or_default(), FieldPath::root().key("spec"));
    spec.matching.check(document, &at.key("match"), problems);
    let modes = modes_of(&spec, template, document, sources, problems);
    let parameters =
        template.schema.complete(spec.parameters, document, &at.key("parameters"), problems);
    let mut object = document.value().clone();
    json_patch::merge(&mut object, &json!({"spec": {"parameters": null}}));
    if let Some(parameters) = &parameters {
        object["spec"]["parameters"] = parameters.clone();
    }
    let object = postern_json::Document::from_value(&object);
    let object =
        object.map_err(|error| problems.push(document.problem(&at, error.to_string()))).ok()?;

    let operations = template.operations.of_constraint(&spec.matching, parameters.as_ref());
    let (modes, filter) = (modes?, targets::filter(&spec.matching, &operations, sources));
    if filter.targets.is_empty() {
        problems.push(
            document
                .problem(&at.key("match").key("kinds"), "no object is of these kinds")
                .as_warning(),
        );
        return None;
    }
    let Match { namespaces, namespace_selector, scope, .. } = &spec.matching;
    let bounds = [Confinement(namespaces.clone()), left_out::selected(&[namespace_selector])];
    let has_work = *scope != Scope::Namespaced && left_out::leaves_namespaces(&filter, sources);
    let at = at.key("match");
    problems.extend(left_out::report(bounds, &filter, has_work, document, &at, sources));
    if exemptions.is_some()
        || spec.matching.needs_namespace()
        || template.rego().is_some_and(|it| it.mentions("namespaceObject"))
    {
        sources.context.need_namespaces();
    }
    let name = document.name().unwrap_or_default().to_owned();
    let binding = Binding {
        mode: modes.admission.unwrap_or(Mode::Audit),
        scan_mode: modes.scans.filter(|mode| Some(*mode) != modes.admission),
        scans_only: modes.admission.is_none(),
        on_error: matches!(&template.engine, Engine::Cel(it) if it.ignores_errors)
            .then_some(OnError::Ignore),
        strict: true,
        ..Binding::new(&name, Phase::Validate, filter)
    };
    let parameters = (&parameters.unwrap_or_else(|| json!({}))).into();
    let (template, shared) = (template.clone(), shared.clone());
    Some((
        binding,
        Handler::Admit(Arc::new(Constraint {
            name,
            modes,
            template,
            shared,
            exemptions: exemptions.cloned(),
            matching: spec.matching,
            parameters,
            object,
        })),
    ))
}

impl Check for Constraint {
    fn prepare(&self, cluster: &Cluster<'_>) {
        if let Some(program) = self.template.rego() {
            // Objects from files are always at hand.
            self.shared.data(program, cluster, None).ok();
        }
    }

    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        let Modes { admission, scans } = self.modes;
        if (admission.is_none() || scans.is_none()) && request.review.is_scan() != scans.is_some() {
            return Ok(Verdict::Skipped("it is for other enforcement points".into()).into());
        }
        match &self.exemptions {
            Some(exemptions) => exemptions.unless_spared(request, || self.judge(request)),
            None => self.judge(request),
        }
    }
}

impl Constraint {
    fn judge(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        if let Some(field) = self.matching.mismatch(request)? {
            return Ok(Verdict::Skipped(format!("match.{field} does not match")).into());
        }
        let violations = match &self.template.engine {
            Engine::Rego(program) => self.shared.violations(program, &self.parameters, request)?,
            Engine::Cel(validator) => validator.violations(request, self.object.root())?,
        };
        if violations.is_empty() {
            return Ok(Verdict::Allowed.into());
        }
        let messages =
            violations.iter().map(|message| format!("[{}] {message}", self.name)).collect();
        Ok(Verdict::Denied(Denial { messages, code: Some(403), reason: Some("Forbidden".into()) })
            .into())
    }
}
