//! Containers drop every capability, and add back at most `NET_BIND_SERVICE`.

use super::{Control, Level, Pod, Read, Report, capabilities_baseline};

pub(super) const CONTROL: Control = Control {
    name: "capabilities_restricted",
    level: Level::Restricted,
    revisions: &[(22, v1_22), (25, v1_25)],
};

fn v1_22(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    pod.each_container_context(|context| {
        let dropped = context.at(&["capabilities", "drop"])?;
        let mut drops_all = false;
        for capability in dropped.items()? {
            drops_all |= capability.text()? == Some("ALL");
        }
        if !drops_all {
            report.must_set(&dropped, r#"["ALL"]"#);
        }
        Ok(())
    })?;
    capabilities_baseline::refuse_added(pod, report, |name| {
        name != "NET_BIND_SERVICE" && capabilities_baseline::ALLOWED.contains(&name)
    })
}

fn v1_25(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    if pod.is_windows()? { Ok(()) } else { v1_22(pod, report) }
}
