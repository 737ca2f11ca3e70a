//! Seccomp is not turned off: by annotation before v1.19, and by field since.

use super::{Control, Level, Owner, Pod, Read, Report, is_restricted_windows, require_confined};

pub(super) const CONTROL: Control = Control {
    name: "seccompProfile_baseline",
    level: Level::Baseline,
    revisions: &[(0, v1_0), (19, v1_19), (25, v1_25)],
};

const POD_ANNOTATION: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_ANNOTATION_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    let annotations = pod.annotations()?;
    for (key, annotation) in annotations.entries()? {
        let owner = match key.strip_prefix(CONTAINER_ANNOTATION_PREFIX) {
            Some(container) => pod.container_named(container),
            None => (key == POD_ANNOTATION).then_some(Owner::Pod),
        };
        let Some(owner) = owner else { continue };
        let profile = annotation.text_or_empty()?;
        if !matches!(profile, "runtime/default" | "docker/default")
            && !profile.starts_with("localhost/")
        {
            report.must(
                owner,
                format_args!(r#"set {annotation} to "runtime/default" or "localhost/PROFILE""#),
            );
        }
    }
    Ok(())
}

fn v1_19(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    pod.each_context(|context| require_confined(&context.at(&["seccompProfile"])?, report))
}

fn v1_25(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    if is_restricted_windows(pod, report)? { Ok(()) } else { v1_19(pod, report) }
}
