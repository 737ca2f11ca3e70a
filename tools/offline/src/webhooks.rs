//! The calls that the API server makes for one request, to the webhooks that the watcher writes.

use std::sync::Arc;

use postern_apiserver::Unconverted;
use postern_core::{ANY, Catalog, Part, Phase, Slot, Step, Subject, Target, twin_group};

use super::preparation::Preparation;

/// One call to one webhook.
pub struct Call {
    /// `None` where one webhook runs the whole phase.
    pub part: Option<Part>,
    /// The `apiVersion` that the request is converted to.
    pub version: Option<String>,
}

/// Works out the calls for one request.
pub struct Webhooks<'a> {
    pub catalogs: &'a [Arc<Catalog>],
    /// The request as the client sent it.
    pub sent: Subject<'a>,
}

impl Webhooks<'_> {
    /// The calls of a phase, in order. Bindings that need another version get calls of their own.
    pub fn calls(
        &self,
        phase: Phase,
        request: &Preparation<'_>,
        warnings: &mut Vec<String>,
    ) -> Vec<Call> {
        let mut converted = Vec::new();
        for step in self.steps(phase) {
            match self.version_for(step, request) {
                Ok(version) => converted.extend(version.map(|version| (step, version))),
                Err(warning) if !warnings.contains(&warning) => warnings.push(warning),
                Err(_) => {}
            }
        }
        let steps: Vec<_> = converted.iter().map(|(step, _)| step.key).collect();
        let call = |slot, version| Call {
            part: (!steps.is_empty()).then(|| Part { slot, steps: steps.clone() }),
            version,
        };
        let mut calls = vec![call(Slot::First, None)];
        for (at, (_, version)) in converted.into_iter().enumerate() {
            calls.push(call(Slot::At(at), Some(version)));
            calls.extend((phase == Phase::Mutate).then(|| call(Slot::After(at), None)));
        }
        calls
    }

    /// The calls of the API server's second round, for the mutations that ask for one.
    pub fn reinvocations(&self, request: &Preparation<'_>) -> Vec<Call> {
        // The pipeline has run an admission policy twice already, which is all that the API server would.
        let mut entries = self.catalogs.iter().flat_map(|catalog| catalog.entries());
        if !entries.any(|entry| entry.binding.reinvoke && !entry.binding.strict) {
            return Vec::new();
        }
        let again = self.steps(Phase::Mutate).into_iter().filter(|step| step.reinvokes);
        let call = |step: &Step| Call {
            part: Some(Part { slot: Slot::At(0), steps: vec![step.key] }),
            version: self.version_for(step, request).ok().flatten(),
        };
        again.map(call).collect()
    }

    /// Validations with the same targets share a step.
    fn steps(&self, phase: Phase) -> Vec<&Step> {
        let mut steps: Vec<&Step> = Vec::new();
        for step in self.catalogs.iter().flat_map(|catalog| catalog.steps()) {
            if step.phase == phase && steps.iter().all(|known| known.key != step.key) {
                steps.push(step);
            }
        }
        steps
    }

    /// The version in which a step gets the request, unless that is the client's. An error is a warning.
    fn version_for(
        &self,
        step: &Step,
        request: &Preparation<'_>,
    ) -> Result<Option<String>, String> {
        let Subject { kind, resource, .. } = self.sent;
        let names = |target: &Target, group| {
            target.names_kind(group, kind.name, resource.name)
                || target.group == group && target.resource == resource.name
        };
        let is_for_any = |target: &Target| ["", ANY].contains(&target.version.as_str());
        let fits = |it: &Target| {
            names(it, resource.group) && (is_for_any(it) || it.version == resource.version)
        };
        if !step.converts || step.targets.iter().any(fits) {
            return Ok(None);
        }
        let groups = [Some(resource.group), twin_group(resource.group, resource.name)];
        for target in &step.targets {
            let Some(group) = groups.into_iter().flatten().find(|it| names(target, it)) else {
                continue;
            };
            let version = if is_for_any(target) { resource.version } else { &target.version };
            let wanted =
                if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") };
            match request.check_conversion(&wanted) {
                Ok(()) => return Ok(Some(wanted)),
                Err(Unconverted::UnknownVersion) => {}
                Err(Unconverted::NeedsWebhook) => {
                    return Err(format!(
                        "only its conversion webhook can turn this {} into {wanted}, so rules for that version have not seen it as a cluster would show it",
                        kind.name
                    ));
                }
            }
        }
        Ok(None)
    }
}
