//! No container is privileged.

use super::{Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control =
    Control { name: "privileged", level: Level::Baseline, revisions: &[(0, v1_0)] };

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    pod.each_container_context(|context| {
        let privileged = context.at(&["privileged"])?;
        if privileged.flag()? == Some(true) {
            report.must_set(&privileged, "false");
        }
        Ok(())
    })
}
