//! `/proc` keeps its masks in a user namespace too.

use super::{Control, Level, Pod, Read, Report, proc_mount};

pub(super) const CONTROL: Control =
    Control { name: "procMount_restricted", level: Level::Restricted, revisions: &[(35, v1_35)] };

fn v1_35(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    if pod.has_user_namespace()? { proc_mount::v1_0(pod, report) } else { Ok(()) }
}
