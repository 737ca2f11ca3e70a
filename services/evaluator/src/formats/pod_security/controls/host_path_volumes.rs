//! No volume is a path on the node.

use super::{Control, Level, Pod, Quoted, Read, Report};

pub(super) const CONTROL: Control =
    Control { name: "hostPathVolumes", level: Level::Baseline, revisions: &[(0, v1_0)] };

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    let volumes = pod.volumes()?;
    for volume in volumes.items()? {
        let source = volume.at(&["hostPath"])?;
        if source.is_set() {
            let name = Quoted(volume.at(&["name"])?.text_or_empty()?);
            report.must(
                source.owner,
                format_args!("give volume {name} another source than {source}"),
            );
        }
    }
    Ok(())
}
