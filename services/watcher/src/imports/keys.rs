//! What the keys of a module's PeprStores become. No I/O.

use std::collections::BTreeMap;

use jiff::Timestamp;
use postern_core::Capability;
use serde::Deserialize;

use crate::schedules::Progress;
use crate::store::{Id, SCHEDULES};

/// Pepr keeps this so that its data is never empty.
const PLACEHOLDER: &str = "__pepr_do_not_delete__";
/// Where the Pepr host keeps `ScheduleStore` among a capability's keys.
const SCHEDULE_STORE: &str = "pepr.dev/schedule-store/";

/// A PeprStore's `data`.
pub(super) type Data = BTreeMap<String, String>;

#[derive(Default)]
pub(super) struct Plan {
    pub entries: BTreeMap<Id, String>,
    /// The number of keys that name no capability.
    pub strays: usize,
}

/// A schedule's progress, as Pepr saves it after each run.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Saved {
    /// The runs that are left.
    completions: Option<f64>,
    last_timestamp: Timestamp,
}

pub(super) fn is_empty(data: &Data) -> bool {
    data.keys().all(|key| key == PLACEHOLDER)
}

pub(super) fn plan(store: &Data, schedules: &Data, capabilities: &[&Capability]) -> Plan {
    let mut plan = Plan::default();
    for (data, is_schedule) in [(store, false), (schedules, true)] {
        for (stored, value) in data.iter().filter(|(key, _)| *key != PLACEHOLDER) {
            let Some((capability, key, is_current)) = split(stored, capabilities) else {
                plan.strays += 1;
                continue;
            };
            let (id, value) =
                match is_schedule.then(|| progress(capability, key, value, capabilities)) {
                    None => (Id::new(capability, key), value.clone()),
                    Some(None) => {
                        (Id::new(capability, &format!("{SCHEDULE_STORE}{key}")), value.clone())
                    }
                    Some(Some(progress)) => progress,
                };
            // Of a key in both forms, the current one is what the module has been reading.
            if is_current || !plan.entries.contains_key(&id) {
                plan.entries.insert(id, value);
            }
        }
    }
    plan
}

/// The capability, the module's key, and whether the form is `CAPABILITY-v2-KEY` and not the older
/// `CAPABILITY-KEY`. Pepr escapes a key only on its way in, so it is stored as the module gave it.
fn split<'k>(stored: &'k str, capabilities: &[&Capability]) -> Option<(&'k str, &'k str, bool)> {
    // The longest name wins, which keeps `app-x` apart from `app`.
    let known = |joint: &str| {
        let rest = |it: &&Capability| stored.strip_prefix(&it.name)?.strip_prefix(joint);
        let key = capabilities.iter().filter_map(rest).min_by_key(|key| key.len())?;
        Some((stored.strip_suffix(key)?.strip_suffix(joint)?, key))
    };
    let current = |(capability, key)| (capability, key, true);
    let found = known("-v2-").map(current).or_else(|| known("-").map(|(it, key)| (it, key, false)));
    // A capability that the module leaves out today may come back.
    let found = found.or_else(|| stored.split_once("-v2-").map(current));
    found.filter(|(it, key, _)| !(it.is_empty() || it.contains('/') || key.is_empty()))
}

fn progress(
    capability: &str,
    name: &str,
    value: &str,
    all: &[&Capability],
) -> Option<(Id, String)> {
    let name = name.replace('/', "-");
    let schedules = &all.iter().find(|it| it.name == capability)?.schedules;
    let schedule = schedules.iter().find(|it| it.name == name)?;
    let Saved { completions: left, last_timestamp } = serde_json::from_str(value).ok()?;
    let done = schedule.completions.zip(left).map(|(all, left)| all.saturating_sub(left as u64));
    // The host spends a schedule's first run on the interval that Pepr waits at the start.
    let runs = done.unwrap_or_default().max(1);
    let progress =
        Progress { runs, last_due: Some(last_timestamp), ..Progress::new(last_timestamp) };
    Some((Id::new(SCHEDULES, &format!("{capability}/{name}")), progress.encode()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_goes_to_the_capability_with_the_longest_name_and_the_current_form_wins() {
        let named = |name: &str| Capability { name: name.into(), ..Capability::default() };
        let (app, longer) = (named("app"), named("app-x"));
        let stored = [
            "app-a",
            "app-v2-a",
            "app-v2-z",
            "app-z",
            "app-old",
            "app-v2-x-k",
            "app-x-v2-k",
            "app-x-old",
            "app-v2-v2-~1/",
            "gone-v2-k",
            "gone-k",
            "apple-k",
            PLACEHOLDER,
        ];
        let data = stored.map(|key| (key.to_owned(), key.to_owned())).into();
        let plan = plan(&data, &Data::new(), &[&app, &longer]);
        let found =
            plan.entries.iter().map(|(id, from)| format!("{} {} {from}", id.capability, id.key));
        let expected = [
            "app a app-v2-a",
            "app old app-old",
            "app v2-~1/ app-v2-v2-~1/",
            "app x-k app-v2-x-k",
            "app z app-v2-z",
            "app-x k app-x-v2-k",
            "app-x old app-x-old",
            "gone k gone-v2-k",
        ];
        assert_eq!(
            (found.collect::<Vec<_>>(), plan.strays),
            (expected.map(String::from).into(), 2)
        );
    }
}
