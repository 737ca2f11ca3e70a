//! `/proc` keeps its masks; from v1.35, only outside a user namespace.

use super::{Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control =
    Control { name: "procMount", level: Level::Baseline, revisions: &[(0, v1_0), (35, v1_35)] };

pub(super) fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    pod.each_container_context(|context| {
        let mount = context.at(&["procMount"])?;
        if mount.text()?.is_some_and(|kind| kind != "Default") {
            report.must_set(&mount, r#""Default""#);
        }
        Ok(())
    })
}

fn v1_35(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    if pod.has_user_namespace()? { Ok(()) } else { v1_0(pod, report) }
}
