//! AppArmor is not turned off, by field or by annotation.

use super::{Control, Level, Owner, Pod, Read, Report, require_confined};

pub(super) const CONTROL: Control =
    Control { name: "appArmorProfile", level: Level::Baseline, revisions: &[(0, v1_0)] };

const ANNOTATION_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    pod.each_context(|context| require_confined(&context.at(&["appArmorProfile"])?, report))?;
    let annotations = pod.annotations()?;
    for (key, annotation) in annotations.entries()? {
        let Some(container) = key.strip_prefix(ANNOTATION_PREFIX) else { continue };
        let profile = annotation.text_or_empty()?;
        if !matches!(profile, "" | "runtime/default") && !profile.starts_with("localhost/") {
            report.must(
                pod.container_named(container).unwrap_or(Owner::Pod),
                format_args!(r#"set {annotation} to "runtime/default" or "localhost/PROFILE""#),
            );
        }
    }
    Ok(())
}
