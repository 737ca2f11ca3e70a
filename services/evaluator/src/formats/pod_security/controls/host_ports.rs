//! No container takes a port of the node.

use super::{Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control =
    Control { name: "hostPorts", level: Level::Baseline, revisions: &[(0, v1_0)] };

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    let host_network = pod.root.at(&["spec", "hostNetwork"])?;
    let on_host_network = host_network.flag()? == Some(true);
    for container in &pod.containers {
        let ports = container.at(&["ports"])?;
        for port in ports.items()? {
            let host_port = port.at(&["hostPort"])?;
            if host_port.integer()?.unwrap_or(0) != 0 {
                report.must_remove(&host_port);
            } else if on_host_network && port.at(&["containerPort"])?.integer()?.unwrap_or(0) != 0 {
                // The API server will copy it to `hostPort`; a manifest or a template has yet to get that.
                report.must(
                    port.owner,
                    format_args!("remove {port}, which {host_network} makes a hostPort"),
                );
            }
        }
    }
    Ok(())
}
