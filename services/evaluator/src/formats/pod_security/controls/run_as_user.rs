//! Nothing asks for the user ID of root.

use super::{Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control =
    Control { name: "runAsUser", level: Level::Restricted, revisions: &[(23, v1_23), (35, v1_35)] };

fn v1_23(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    pod.each_context(|context| {
        let user = context.at(&["runAsUser"])?;
        if user.integer()? == Some(0) {
            report.must_set(&user, "an ID other than 0");
        }
        Ok(())
    })
}

fn v1_35(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    if pod.has_user_namespace()? { Ok(()) } else { v1_23(pod, report) }
}
