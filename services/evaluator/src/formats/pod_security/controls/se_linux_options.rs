//! SELinux options name no user or role, and only a container's type.

use super::{Control, Level, Pod, Read, Report};

pub(super) const CONTROL: Control = Control {
    name: "seLinuxOptions",
    level: Level::Baseline,
    revisions: &[(0, v1_0), (31, v1_31)],
};

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    inspect(pod, report, &["container_t", "container_init_t", "container_kvm_t"])
}

fn v1_31(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    inspect(
        pod,
        report,
        &["container_t", "container_init_t", "container_kvm_t", "container_engine_t"],
    )
}

fn inspect(pod: &Pod<'_>, report: &mut Report<'_>, types: &[&str]) -> Read {
    pod.each_context(|context| {
        let options = context.at(&["seLinuxOptions"])?;
        let kind = options.at(&["type"])?;
        let name = kind.text_or_empty()?;
        if !name.is_empty() && !types.contains(&name) {
            report.must(kind.owner, format_args!("set {kind} to one of {types:?}"));
        }
        for key in &[["user"], ["role"]] {
            let option = options.at(key)?;
            if !option.text_or_empty()?.is_empty() {
                report.must_remove(&option);
            }
        }
        Ok(())
    })
}
