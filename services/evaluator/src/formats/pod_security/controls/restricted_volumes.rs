//! Volumes come only from the cluster's own objects and storage drivers.

use super::{Control, Level, Pod, Quoted, Read, Report};

pub(super) const CONTROL: Control =
    Control { name: "restrictedVolumes", level: Level::Restricted, revisions: &[(0, v1_0)] };

const ALLOWED: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

fn v1_0(pod: &Pod<'_>, report: &mut Report<'_>) -> Read {
    let volumes = pod.volumes()?;
    for volume in volumes.items()? {
        // A volume with no source at all becomes an `emptyDir`. A source that this release has
        // never heard of is refused.
        let (mut allowed, mut other) = (false, None);
        for (key, source) in volume.entries()?.filter(|(_, source)| source.is_set()) {
            if ALLOWED.contains(&key) {
                allowed = source.entries().map(|_| true)?;
            } else if !matches!(key, "name" | "hostPath") {
                other = Some(key);
            }
        }
        if let Some(source) = other.filter(|_| !allowed) {
            let (name, source) = (Quoted(volume.at(&["name"])?.text_or_empty()?), Quoted(source));
            report.must(
                volume.owner,
                format_args!(
                    "change volume {name} at {volume} from {source} to one of {ALLOWED:?}"
                ),
            );
        }
    }
    Ok(())
}
