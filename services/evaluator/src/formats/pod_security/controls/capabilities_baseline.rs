//! Containers add only capabilities that runtimes grant by default, and not `NET_RAW`.

use super::{Control, Level, Pod, Quoted, Read, Report, is_restricted_windows};

pub(super) const CONTROL: Control = Control {
    name: "capabilities_baseline",
    level: Level::Baseline,
    revisions: &[(0, v1_0), (25, v1_25)],
};

pub(super) const ALLOWED: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    refuse_added(pod, report, |name| !ALLOWED.contains(&name))
}

fn v1_25(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    if is_restricted_windows(pod, report)? { Ok(()) } else { v1_0(pod, report) }
}

pub(super) fn refuse_added(
    pod: &Pod<'_>,
    report: &mut Report<'_>,
    is_refused: fn(&str) -> bool,
) -> Read {
    pod.each_container_context(|context| {
        let added = context.at(&["capabilities", "add"])?;
        for capability in added.items()? {
            let name = capability.text_or_empty()?;
            if is_refused(name) {
                report.must(added.owner, format_args!("remove {} from {added}", Quoted(name)));
            }
        }
        Ok(())
    })
}
