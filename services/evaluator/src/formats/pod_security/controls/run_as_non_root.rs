//! The kubelet is told to start no container as root.

use super::{Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control = Control {
    name: "runAsNonRoot",
    level: Level::Restricted,
    revisions: &[(0, v1_0), (35, v1_35)],
};

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    let of_pod = pod.root.at(&["spec", "securityContext", "runAsNonRoot"])?;
    if of_pod.flag()? == Some(false) {
        report.must_set(&of_pod, "true");
    }
    pod.each_container_context(|context| {
        let own = context.at(&["runAsNonRoot"])?;
        match own.flag()? {
            Some(false) => report.must_set(&own, "true"),
            None if !of_pod.is_set() => report.must_set(&own, "true, or get that from the Pod"),
            _ => {}
        }
        Ok(())
    })
}

fn v1_35(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    if pod.has_user_namespace()? { Ok(()) } else { v1_0(pod, report) }
}
