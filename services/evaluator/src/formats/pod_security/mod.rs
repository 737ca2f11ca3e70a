//! The Pod Security Standards, for a rule's `validate.podSecurity`.

mod controls;
mod exclusion;
mod field;
mod pod;
mod report;
mod spec;
mod standard;
mod targets;
#[cfg(test)]
mod tests;
mod update;

use postern_core::{Denial, Grounds, Outcome, Verdict};
use postern_json::Node;
use postern_module::Selector;
use postern_schema::Kinds;
use postern_source::{Document, FieldPath, Problems};
pub(super) use spec::PodSecuritySpec;

use self::controls::{CONTROLS, Control, Inspect};
use self::exclusion::Exclusion;
use self::pod::Pod;
use self::report::{Report, Violations};
use self::standard::{Level, Version};
use crate::check::{Check, Halt, Request};
use crate::expression::pod_path;

/// One level at one version, less a rule's exclusions.
pub(super) struct PodSecurity {
    level: Level,
    controls: Vec<InForce>,
    /// The rule names its kinds, so an object without a Pod template is a surprise.
    expects_template: bool,
}

struct InForce {
    control: &'static Control,
    inspect: Inspect,
    exclusion: Exclusion,
}

impl PodSecurity {
    /// Compiles the `podSecurity` that stands at `at`.
    pub(super) fn compile(
        spec: &PodSecuritySpec,
        selector: &Selector,
        kinds: &Kinds,
        document: &Document,
        at: &FieldPath,
        problems: &mut Problems,
    ) -> Self {
        problems.extend(targets::check(selector, kinds, document, at));
        let version = spec.version.as_deref().map_or(Ok(Version::LATEST), Version::parse);
        let version = version.unwrap_or_else(|(message, help)| {
            problems.push(document.problem(&at.key("version"), message).with_help(help));
            Version::LATEST
        });
        let in_force = |control: &'static Control| {
            let inspect = control.revision(spec.level, version)?;
            Some(InForce { control, inspect, exclusion: Exclusion::default() })
        };
        let mut controls: Vec<_> = CONTROLS.into_iter().filter_map(in_force).collect();
        for (index, entry) in spec.exclude.iter().enumerate() {
            let at = at.key("exclude").index(index);
            exclusion::apply(entry, &mut controls, document, &at, problems);
        }
        Self { level: spec.level, controls, expects_template: targets::names_kinds(selector) }
    }

    /// A message for each violation by the Pod at `path` in `object`.
    fn violations(
        &self,
        object: Node<'_>,
        path: &[&str],
        request: &Request<'_>,
    ) -> Result<Vec<String>, Halt> {
        let mut violations = Violations::default();
        // A field that cannot be read is a denial: under `onError: ignore` a failure would admit.
        let pod = match Pod::read(object, path) {
            Ok(pod) => pod,
            Err(malformed) => return Ok(violations.finish(Some(malformed))),
        };
        for InForce { control, inspect, exclusion } in &self.controls {
            request.check_time()?;
            let Some(excused) = exclusion.of(&pod) else { continue };
            let mut report = Report::new(self.level, control, excused, &mut violations);
            if let Err(malformed) = inspect(&pod, &mut report) {
                return Ok(violations.finish(Some(malformed)));
            }
        }
        Ok(violations.finish(None))
    }

    fn skip_for_no_template(&self, request: &Request<'_>) -> Outcome {
        let mut outcome = Outcome::from(Verdict::Skipped("it has no Pod template".into()));
        if self.expects_template && request.subject.subresource.is_empty() {
            outcome.warnings.push(
                "Pod Security was not checked: there is no spec.template.spec.containers".into(),
            );
        }
        outcome
    }
}

impl Check for PodSecurity {
    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        let Some(object) = request.object().filter(|_| request.subject.operation.writes()) else {
            return Ok(Verdict::Skipped("the request writes no Pod".into()).into());
        };
        if self.level == Level::Privileged {
            return Ok(Verdict::Allowed.into());
        }
        let Some(path) = pod_path(request.kinds, request.subject.kind, object) else {
            return Ok(self.skip_for_no_template(request));
        };
        let path = &*path;
        let messages = self.violations(object, path, request)?;
        if messages.is_empty() {
            return Ok(Verdict::Allowed.into());
        }
        let grounds = match request.review.old_object() {
            Some(old)
                if update::runs_nothing_new(old, object, path, request.subject.subresource)
                    && self.violations(old, path, request)? == messages =>
            {
                Grounds::Unchanged
            }
            _ => Grounds::Request,
        };
        let denial = Verdict::Denied(Denial { messages, code: None, reason: None });
        Ok(Outcome { grounds, ..denial.into() })
    }
}
