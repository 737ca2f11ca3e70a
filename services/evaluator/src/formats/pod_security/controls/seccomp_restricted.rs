//! Every container has a seccomp profile, its own or the Pod's.

use super::{CONFINED, Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control = Control {
    name: "seccompProfile_restricted",
    level: Level::Restricted,
    revisions: &[(19, v1_19), (25, v1_25)],
};

fn v1_19(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    if pod.context()?.at(&["seccompProfile"])?.is_set() {
        return Ok(());
    }
    pod.each_container_context(|context| {
        let profile = context.at(&["seccompProfile"])?;
        if !profile.is_set() {
            report.must(
                profile.owner,
                format_args!("set {profile}.type to {CONFINED}, or get that from the Pod"),
            );
        }
        Ok(())
    })
}

fn v1_25(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    if pod.is_windows()? { Ok(()) } else { v1_19(pod, report) }
}
