//! The parts of a description that concern the watcher.

use std::time::Duration;

use postern_core::{
    ANY, AccessRule, Action, ClusterKind, DeletionPolicy, Generates, Handling, Mark, Phase, Queue,
    Schedule, Timing,
};
use postern_proto::v1;

/// A binding with only the fields that say what it does.
pub(super) fn encode_action(action: &Action) -> v1::Binding {
    let of = |phase: v1::Phase| v1::Binding { phase: phase.into(), ..v1::Binding::default() };
    match action {
        Action::Admit(Phase::Mutate) => of(v1::Phase::Mutate),
        Action::Admit(Phase::Validate) => of(v1::Phase::Validate),
        Action::Watch => of(v1::Phase::Watch),
        Action::Reconcile { queue, generates } => v1::Binding {
            queue: encode_queue(*queue).into(),
            generates: generates.as_ref().map(|generates| v1::Generates {
                kind: Some(encode_kind(&generates.kind)),
                namespaces: generates.namespaces.clone(),
                adopt: generates.adopt,
                deletion_policy: match generates.deletion_policy {
                    None => v1::DeletionPolicy::Unspecified.into(),
                    Some(DeletionPolicy::Delete) => v1::DeletionPolicy::Delete.into(),
                    Some(DeletionPolicy::Keep) => v1::DeletionPolicy::Keep.into(),
                },
            }),
            ..of(v1::Phase::Reconcile)
        },
        Action::Finalize { finalizer } => v1::Binding {
            finalizer: finalizer.clone().unwrap_or_default(),
            ..of(v1::Phase::Finalize)
        },
    }
}

/// `None` is a phase of a later release.
pub(super) fn decode_action(message: &v1::Binding) -> Result<Option<Action>, String> {
    Ok(Some(match v1::Phase::try_from(message.phase) {
        Ok(v1::Phase::Mutate) => Phase::Mutate.into(),
        Ok(v1::Phase::Validate) => Phase::Validate.into(),
        Ok(v1::Phase::Watch) => Action::Watch,
        Ok(v1::Phase::Reconcile) => Action::Reconcile {
            queue: decode_queue(message.queue()),
            generates: message.generates.clone().map(|generates| Generates {
                kind: decode_kind(generates.kind.unwrap_or_default()),
                namespaces: generates.namespaces,
                adopt: generates.adopt,
                deletion_policy: match v1::DeletionPolicy::try_from(generates.deletion_policy) {
                    Ok(v1::DeletionPolicy::Unspecified) => None,
                    Ok(v1::DeletionPolicy::Delete) => Some(DeletionPolicy::Delete),
                    // A policy of a later release is no leave to delete.
                    Ok(v1::DeletionPolicy::Keep) | Err(_) => Some(DeletionPolicy::Keep),
                },
            }),
        },
        Ok(v1::Phase::Finalize) => Action::Finalize {
            finalizer: Some(message.finalizer.clone()).filter(|name| !name.is_empty()),
        },
        Ok(v1::Phase::Unspecified) => return Err("it has no phase".to_owned()),
        Err(_) => return Ok(None),
    }))
}

pub(super) fn encode_handling(handling: &Handling) -> Option<v1::Handling> {
    let mark = |Mark { owner, domain, name, value }| v1::Mark { owner, domain, name, value };
    (*handling != Handling::default()).then(|| v1::Handling {
        every_change: handling.every_change,
        ignores_finalizers: handling.ignores_finalizers,
        queue_group: handling.queue_group.clone().unwrap_or_default(),
        replays: handling.replays,
        follows_labels: handling.follows_labels,
        mark: handling.mark.clone().map(mark),
    })
}

pub(super) fn decode_handling(message: v1::Handling) -> Result<Handling, String> {
    let mark = message.mark.map(|v1::Mark { owner, domain, name, value }| {
        let is_whole = [&owner, &domain, &name].iter().all(|part| !part.is_empty());
        let mark = is_whole.then_some(Mark { owner, domain, name, value });
        mark.ok_or("its mark needs an owner, a domain and a name")
    });
    if message.queue_group.contains('/') {
        return Err("its queue group holds a /".to_owned());
    }
    Ok(Handling {
        every_change: message.every_change,
        ignores_finalizers: message.ignores_finalizers,
        queue_group: Some(message.queue_group).filter(|name| !name.is_empty()),
        replays: message.replays,
        follows_labels: message.follows_labels,
        mark: mark.transpose()?,
    })
}

fn encode_queue(queue: Queue) -> v1::Queue {
    match queue {
        Queue::Object => v1::Queue::Object,
        Queue::KindAndNamespace => v1::Queue::KindAndNamespace,
        Queue::Kind => v1::Queue::Kind,
        Queue::Global => v1::Queue::Global,
    }
}

fn decode_queue(queue: v1::Queue) -> Queue {
    match queue {
        v1::Queue::Unspecified | v1::Queue::Object => Queue::Object,
        v1::Queue::KindAndNamespace => Queue::KindAndNamespace,
        v1::Queue::Kind => Queue::Kind,
        v1::Queue::Global => Queue::Global,
    }
}

/// A kind, for the wire.
pub fn encode_kind(kind: &ClusterKind) -> v1::ClusterKind {
    let ClusterKind { group, version, kind, resource } = kind.clone();
    v1::ClusterKind { group, version, kind, resource }
}

/// A kind, from the wire.
pub fn decode_kind(message: v1::ClusterKind) -> ClusterKind {
    let v1::ClusterKind { group, version, kind, resource } = message;
    ClusterKind { group, version, kind, resource }
}

/// The watcher gets the right to write such a kind, so a wildcard will not do.
pub(super) fn decode_owned(message: v1::ClusterKind) -> Result<ClusterKind, String> {
    let owned = decode_kind(message);
    if owned.kind.is_empty()
        || [&owned.group, &owned.kind, &owned.resource].iter().any(|it| *it == ANY)
    {
        return Err("each kind that it owns must be named, without a wildcard".to_owned());
    }
    Ok(owned)
}

pub(super) fn encode_access(rule: &AccessRule) -> v1::AccessRule {
    let AccessRule { api_groups, resources, verbs, resource_names } = rule.clone();
    v1::AccessRule { api_groups, resources, verbs, resource_names }
}

pub(super) fn decode_access(message: v1::AccessRule) -> AccessRule {
    let v1::AccessRule { api_groups, resources, verbs, resource_names } = message;
    AccessRule { api_groups, resources, verbs, resource_names }
}

pub(super) fn encode_schedule(schedule: &Schedule) -> v1::Schedule {
    v1::Schedule {
        name: schedule.name.clone(),
        timing: Some(match &schedule.timing {
            Timing::Every(interval) => v1::schedule::Timing::EverySeconds(interval.as_secs()),
            Timing::Cron(fields) => v1::schedule::Timing::Cron(fields.clone()),
        }),
        start_time: schedule.start_time.map(|time| time.to_string()).unwrap_or_default(),
        completions: schedule.completions.unwrap_or(0),
    }
}

pub(super) fn decode_schedule(message: v1::Schedule) -> Result<Schedule, String> {
    let v1::Schedule { name, timing, start_time, completions } = message;
    let at_fault = |fault: &str| format!("schedule {name:?}: {fault}");
    let timing = match timing {
        Some(v1::schedule::Timing::EverySeconds(seconds @ 1..)) => {
            Timing::Every(Duration::from_secs(seconds))
        }
        Some(v1::schedule::Timing::Cron(fields)) => Timing::Cron(fields),
        _ => return Err(at_fault("it needs cron, or every_seconds of 1 or more")),
    };
    let start_time = (!start_time.is_empty()).then(|| start_time.parse()).transpose();
    let start_time = start_time.map_err(|_| at_fault("start_time is not an RFC 3339 time"))?;
    Ok(Schedule {
        name,
        timing,
        start_time,
        completions: Some(completions).filter(|count| *count > 0),
    })
}
