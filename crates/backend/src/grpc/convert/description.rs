//! A backend's description, to the wire and back.
//!
//! What a newer backend adds is read so that it fails safe: an unknown mode enforces, an unknown
//! `on_error` rejects, and an unknown phase belongs to another caller.

use std::time::Duration;

use postern_core::{
    Binding, Capability, Description, Exception, FailurePolicy, Mode, Needs, OnError, Settings,
    Severity, Updates,
};
use postern_proto::v1;

use super::filter::{decode_filter, decode_target, encode_filter, encode_target};
use super::operator::{
    decode_access, decode_action, decode_handling, decode_kind, decode_owned, decode_schedule,
    encode_access, encode_action, encode_handling, encode_kind, encode_schedule,
};

/// The API server waits no longer for a webhook.
pub(super) const LONGEST_TIMEOUT_SECONDS: u32 = 30;

pub(crate) fn encode_description(description: &Description) -> v1::DescribeResponse {
    v1::DescribeResponse {
        revision: description.revision.clone(),
        capabilities: description.capabilities.iter().map(encode_capability).collect(),
        exceptions: description.exceptions.iter().map(encode_exception).collect(),
        settings: Some(encode_settings(&description.settings)),
        reads: description.needs.reads.iter().map(encode_kind).collect(),
        uses_authorizer: description.needs.authorizer,
        access: description.needs.access.iter().map(encode_access).collect(),
        definitions: description.definitions.clone(),
        field_manager: description.field_manager.clone(),
        strict: description.strict,
        ..Default::default()
    }
}

/// Reads a description, or says what is wrong with it.
pub fn decode_description(message: v1::DescribeResponse) -> Result<Description, String> {
    if message.strict {
        super::strict::check(&message)?;
    }
    let capabilities = message.capabilities.into_iter().map(decode_capability);
    let exceptions = message.exceptions.into_iter().map(decode_exception);
    Ok(Description {
        revision: message.revision,
        capabilities: capabilities.collect::<Result<_, _>>()?,
        exceptions: exceptions.collect::<Result<_, _>>()?,
        settings: decode_settings(message.settings.unwrap_or_default()),
        needs: Needs {
            reads: message.reads.into_iter().map(decode_kind).collect(),
            authorizer: message.uses_authorizer,
            access: message.access.into_iter().map(decode_access).collect(),
        },
        definitions: message.definitions,
        field_manager: message.field_manager,
        strict: message.strict,
    })
}

fn encode_capability(capability: &Capability) -> v1::Capability {
    v1::Capability {
        name: capability.name.clone(),
        description: capability.description.clone(),
        namespaces: capability.namespaces.clone(),
        bindings: capability.bindings.iter().map(encode_binding).collect(),
        schedules: capability.schedules.iter().map(encode_schedule).collect(),
        uses_store: capability.uses_store,
    }
}

fn decode_capability(message: v1::Capability) -> Result<Capability, String> {
    let v1::Capability { name, description, namespaces, bindings, schedules, uses_store } = message;
    if name.is_empty() || name.contains('/') {
        return Err(format!("the capability name {name:?} is empty or holds a /"));
    }
    let bindings = bindings.into_iter().filter_map(|binding| {
        let id = format!("{name}/{}", binding.name);
        decode_binding(binding).map_err(|fault| format!("binding {id:?}: {fault}")).transpose()
    });
    Ok(Capability {
        bindings: bindings.collect::<Result<_, _>>()?,
        schedules: schedules.into_iter().map(decode_schedule).collect::<Result<_, _>>()?,
        name,
        description,
        namespaces,
        uses_store,
    })
}

fn encode_binding(binding: &Binding) -> v1::Binding {
    v1::Binding {
        name: binding.name.clone(),
        handling: encode_handling(&binding.handling),
        filter: Some(encode_filter(&binding.filter)),
        preferred_targets: binding.preferred_targets.iter().map(encode_target).collect(),
        mode: encode_mode(binding.mode).into(),
        on_error: binding.on_error.map_or(v1::OnError::Unspecified, encode_on_error).into(),
        skip_finalizer_removal: binding.skip_finalizer_removal,
        also_audit: binding.also_audit,
        reinvoke: binding.reinvoke,
        strict: binding.strict,
        judges_scale_by_parent: binding.judges_scale_by_parent,
        severity: binding.severity.map_or(v1::Severity::Unspecified, encode_severity).into(),
        category: binding.category.clone(),
        scan_mode: binding.scan_mode.map_or(v1::Mode::Unspecified, encode_mode).into(),
        scans_only: binding.scans_only,
        owns: binding.owns.iter().map(encode_kind).collect(),
        writes_status: binding.writes_status,
        updates: match binding.updates {
            Updates::Usual => v1::Updates::Unspecified.into(),
            Updates::All => v1::Updates::All.into(),
            Updates::Generation => v1::Updates::Generation.into(),
        },
        ..encode_action(&binding.action)
    }
}

fn decode_binding(message: v1::Binding) -> Result<Option<Binding>, String> {
    let Some(action) = decode_action(&message)? else { return Ok(None) };
    let mode = decode_mode(message.mode()).unwrap_or_default();
    let scan_mode = decode_mode(message.scan_mode());
    let severity = Severity::ALL.into_iter().find(|it| encode_severity(*it) == message.severity());
    Ok(Some(Binding {
        name: message.name,
        action,
        handling: decode_handling(message.handling.unwrap_or_default())?,
        filter: decode_filter(message.filter.unwrap_or_default())?,
        preferred_targets: (message.preferred_targets.into_iter().map(decode_target))
            .collect::<Result<_, _>>()?,
        mode,
        on_error: decode_on_error(message.on_error),
        skip_finalizer_removal: message.skip_finalizer_removal,
        also_audit: message.also_audit,
        reinvoke: message.reinvoke,
        strict: message.strict,
        judges_scale_by_parent: message.judges_scale_by_parent,
        severity,
        category: message.category,
        scan_mode,
        scans_only: message.scans_only,
        owns: message.owns.into_iter().map(decode_owned).collect::<Result<_, _>>()?,
        writes_status: message.writes_status,
        updates: match v1::Updates::try_from(message.updates) {
            Ok(v1::Updates::Unspecified) => Updates::Usual,
            Ok(v1::Updates::Generation) => Updates::Generation,
            // A filter of a later release is no reason to miss a change.
            Ok(v1::Updates::All) | Err(_) => Updates::All,
        },
        description: String::new(),
    }))
}

fn encode_mode(mode: Mode) -> v1::Mode {
    match mode {
        Mode::Enforce => v1::Mode::Enforce,
        Mode::Warn => v1::Mode::Warn,
        Mode::Audit => v1::Mode::Audit,
    }
}

fn decode_mode(mode: v1::Mode) -> Option<Mode> {
    match mode {
        v1::Mode::Unspecified => None,
        v1::Mode::Enforce => Some(Mode::Enforce),
        v1::Mode::Warn => Some(Mode::Warn),
        v1::Mode::Audit => Some(Mode::Audit),
    }
}

fn encode_severity(severity: Severity) -> v1::Severity {
    match severity {
        Severity::Info => v1::Severity::Info,
        Severity::Low => v1::Severity::Low,
        Severity::Medium => v1::Severity::Medium,
        Severity::High => v1::Severity::High,
        Severity::Critical => v1::Severity::Critical,
    }
}

fn encode_on_error(on_error: OnError) -> v1::OnError {
    match on_error {
        OnError::Reject => v1::OnError::Reject,
        OnError::Audit => v1::OnError::Audit,
        OnError::Ignore => v1::OnError::Ignore,
    }
}

fn decode_on_error(number: i32) -> Option<OnError> {
    match v1::OnError::try_from(number) {
        Ok(v1::OnError::Unspecified) => None,
        Ok(v1::OnError::Reject) | Err(_) => Some(OnError::Reject),
        Ok(v1::OnError::Audit) => Some(OnError::Audit),
        Ok(v1::OnError::Ignore) => Some(OnError::Ignore),
    }
}

fn encode_exception(exception: &Exception) -> v1::Exception {
    v1::Exception {
        name: exception.name.to_string(),
        bindings: exception.bindings.clone(),
        filter: Some(encode_filter(&exception.filter)),
        reason: exception.reason.clone(),
        expires: exception.expires.map(|time| time.to_string()).unwrap_or_default(),
        conditional: exception.conditional,
    }
}

fn decode_exception(message: v1::Exception) -> Result<Exception, String> {
    let v1::Exception { name, bindings, filter, reason, expires, conditional } = message;
    let at_fault = |fault: String| format!("exception {name:?}: {fault}");
    let expires = (!expires.is_empty()).then(|| expires.parse()).transpose();
    Ok(Exception {
        filter: decode_filter(filter.unwrap_or_default()).map_err(at_fault)?,
        expires: expires.map_err(|_| at_fault("expires is not an RFC 3339 time".to_owned()))?,
        name: name.into(),
        bindings,
        reason,
        conditional,
    })
}

fn encode_settings(settings: &Settings) -> v1::Settings {
    let policies = settings.failure_policies.iter().map(|(namespace, policy)| {
        let policy = match policy {
            FailurePolicy::Fail => v1::FailurePolicy::Fail,
            FailurePolicy::Ignore => v1::FailurePolicy::Ignore,
        };
        (namespace.clone(), policy.into())
    });
    v1::Settings {
        module: settings.module.clone(),
        on_error: encode_on_error(settings.on_error).into(),
        timeout_seconds: settings.timeout.as_secs().try_into().unwrap_or(LONGEST_TIMEOUT_SECONDS),
        ignored_namespaces: settings.ignored_namespaces.clone(),
        watch_ignored_namespaces: settings.watch_ignored_namespaces.clone(),
        judge_kube_system: settings.gates_system_namespace,
        failure_policies: policies.collect(),
    }
}

fn decode_settings(message: v1::Settings) -> Settings {
    let policies = message.failure_policies.into_iter().map(|(namespace, policy)| {
        match v1::FailurePolicy::try_from(policy) {
            Ok(v1::FailurePolicy::Ignore) => (namespace, FailurePolicy::Ignore),
            _ => (namespace, FailurePolicy::Fail),
        }
    });
    Settings {
        module: message.module,
        on_error: decode_on_error(message.on_error).unwrap_or_default(),
        timeout: match message.timeout_seconds {
            0 => Settings::default().timeout,
            seconds => Duration::from_secs(seconds.min(LONGEST_TIMEOUT_SECONDS).into()),
        },
        ignored_namespaces: message.ignored_namespaces,
        watch_ignored_namespaces: message.watch_ignored_namespaces,
        gates_system_namespace: message.judge_kube_system,
        failure_policies: policies.collect(),
    }
}
