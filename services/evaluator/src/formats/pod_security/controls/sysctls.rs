//! The Pod sets only sysctls that cannot affect its neighbours.

use super::{Control, Level, Pod, Quoted, Read, Report};

pub(super) const CONTROL: Control = Control {
    name: "sysctls",
    level: Level::Baseline,
    revisions: &[
        (0, up_to::<0>),
        (27, up_to::<27>),
        (29, up_to::<29>),
        (32, up_to::<32>),
        (37, up_to::<37>),
    ],
};

/// Each with the version that first allowed it.
const SAFE: [(u32, &str); 14] = [
    (0, "kernel.shm_rmid_forced"),
    (0, "net.ipv4.ip_local_port_range"),
    (0, "net.ipv4.ip_unprivileged_port_start"),
    (0, "net.ipv4.ping_group_range"),
    (0, "net.ipv4.tcp_syncookies"),
    (27, "net.ipv4.ip_local_reserved_ports"),
    (29, "net.ipv4.tcp_fin_timeout"),
    (29, "net.ipv4.tcp_keepalive_intvl"),
    (29, "net.ipv4.tcp_keepalive_probes"),
    (29, "net.ipv4.tcp_keepalive_time"),
    (32, "net.ipv4.tcp_rmem"),
    (32, "net.ipv4.tcp_wmem"),
    (37, "net.ipv4.tcp_notsent_lowat"),
    (37, "net.ipv4.tcp_slow_start_after_idle"),
];

fn up_to<const VERSION: u32>(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    let sysctls = pod.root.at(&["spec", "securityContext", "sysctls"])?;
    for sysctl in sysctls.items()? {
        let name = sysctl.at(&["name"])?.text_or_empty()?;
        if !SAFE.iter().any(|(since, safe)| *since <= VERSION && *safe == name) {
            report.must(sysctls.owner, format_args!("remove {} from {sysctls}", Quoted(name)));
        }
    }
    Ok(())
}
