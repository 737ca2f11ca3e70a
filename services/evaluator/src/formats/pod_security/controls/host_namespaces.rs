//! The Pod shares none of the node's namespaces.

use super::{Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control =
    Control { name: "hostNamespaces", level: Level::Baseline, revisions: &[(0, v1_0)] };

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    for name in ["hostNetwork", "hostPID", "hostIPC"] {
        let path = ["spec", name];
        let shared = pod.root.at(&path)?;
        if shared.flag()? == Some(true) {
            report.must_set(&shared, "false");
        }
    }
    Ok(())
}
