//! No process can gain privileges, as through a set-user-ID file.

use super::{Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control = Control {
    name: "allowPrivilegeEscalation",
    level: Level::Restricted,
    revisions: &[(8, v1_8), (25, v1_25)],
};

fn v1_8(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    pod.each_container_context(|context| {
        let escalation = context.at(&["allowPrivilegeEscalation"])?;
        if escalation.flag()? != Some(false) {
            report.must_set(&escalation, "false");
        }
        Ok(())
    })
}

fn v1_25(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    if pod.is_windows()? { Ok(()) } else { v1_8(pod, report) }
}
