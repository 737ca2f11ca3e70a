//! Nothing runs as a process of a Windows node.

use super::{Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control =
    Control { name: "windowsHostProcess", level: Level::Baseline, revisions: &[(0, v1_0)] };

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    pod.each_context(|context| {
        let host_process = context.at(&["windowsOptions", "hostProcess"])?;
        if host_process.flag()? == Some(true) {
            report.must_set(&host_process, "false");
        }
        Ok(())
    })
}
