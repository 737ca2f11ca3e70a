//! No probe or lifecycle hook sends the kubelet to another host.

use super::{Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control = Control {
    name: "hostProbesAndHostLifecycle",
    level: Level::Baseline,
    revisions: &[(34, v1_34)],
};

const HANDLERS: [&[&str]; 5] = [
    &["livenessProbe"],
    &["readinessProbe"],
    &["startupProbe"],
    &["lifecycle", "postStart"],
    &["lifecycle", "preStop"],
];

fn v1_34(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    for container in &pod.containers {
        for handler in HANDLERS {
            let handler = container.at(handler)?;
            for action in &[["httpGet", "host"], ["tcpSocket", "host"]] {
                let host = handler.at(action)?;
                if !host.text_or_empty()?.is_empty() {
                    report.must_remove(&host);
                }
            }
        }
    }
    Ok(())
}
