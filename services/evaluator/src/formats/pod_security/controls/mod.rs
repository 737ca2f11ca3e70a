//! The controls, a file each, under the names that Kubernetes gives its checks.
//!
//! Kubernetes lets a restricted check replace its baseline counterpart. Here both run, and the
//! restricted one reports only what it adds. The verdict is the same, and each violation belongs to
//! one control, so excluding the stricter never lifts the weaker.
//!
//! When a release changes a control, add a revision: rules pinned to older ones must not change.

mod app_armor_profile;
mod capabilities_baseline;
mod capabilities_restricted;
mod host_namespaces;
mod host_path_volumes;
mod host_ports;
mod host_probes;
mod privilege_escalation;
mod privileged;
mod proc_mount;
mod proc_mount_restricted;
mod restricted_volumes;
mod run_as_non_root;
mod run_as_user;
mod se_linux_options;
mod seccomp_baseline;
mod seccomp_restricted;
mod sysctls;
mod windows_host_process;

use super::field::{Field, Owner, Quoted, Read};
use super::pod::Pod;
use super::report::Report;
use super::standard::{Level, Version};

/// In the order that a denial lists them.
pub(super) const CONTROLS: [&Control; 19] = [
    &privileged::CONTROL,
    &host_namespaces::CONTROL,
    &host_path_volumes::CONTROL,
    &host_ports::CONTROL,
    &host_probes::CONTROL,
    &windows_host_process::CONTROL,
    &capabilities_baseline::CONTROL,
    &app_armor_profile::CONTROL,
    &se_linux_options::CONTROL,
    &seccomp_baseline::CONTROL,
    &proc_mount::CONTROL,
    &sysctls::CONTROL,
    &restricted_volumes::CONTROL,
    &privilege_escalation::CONTROL,
    &run_as_non_root::CONTROL,
    &run_as_user::CONTROL,
    &capabilities_restricted::CONTROL,
    &seccomp_restricted::CONTROL,
    &proc_mount_restricted::CONTROL,
];

/// One revision of a control.
pub(super) type Inspect = fn(&Pod<'_>, &mut Report<'_>) -> Read;

pub(super) struct Control {
    /// Users write it in `exclude`.
    pub(super) name: &'static str,
    pub(super) level: Level,
    /// Each with the `N` of the `v1.N` that brought it, oldest first.
    revisions: &'static [(u32, Inspect)],
}

impl Control {
    /// The revision that is in force, if any is.
    pub(super) fn revision(&self, level: Level, version: Version) -> Option<Inspect> {
        let (_, inspect) = self.revisions.iter().rfind(|(since, _)| Version(*since) <= version)?;
        (self.level <= level).then_some(*inspect)
    }

    pub(super) fn first_version(&self) -> u32 {
        self.revisions.first().map_or(0, |(since, _)| *since)
    }
}

/// The profile types that confine a container, for AppArmor and seccomp alike.
const CONFINED: &str = r#""RuntimeDefault" or "Localhost""#;

/// Refuses an `appArmorProfile` or a `seccompProfile` that is set and does not confine.
fn require_confined(profile: &Field<'_>, report: &mut Report<'_>) -> Read {
    let kind = profile.at(&["type"])?;
    if profile.is_set() && !matches!(kind.text()?, Some("RuntimeDefault" | "Localhost")) {
        report.must_set(&kind, CONFINED);
    }
    Ok(())
}

/// From v1.25, the restricted checks of Linux-only fields pass a Windows Pod, and so do the
/// baseline checks that they replace. The API server refuses those fields in such a Pod anyway.
fn is_restricted_windows(pod: &Pod<'_>, report: &Report<'_>) -> Read<bool> {
    Ok(report.level == Level::Restricted && pod.is_windows()?)
}
