//! An `audit.k8s.io` Event. Its bodies stay unparsed until they are needed.

use std::collections::HashMap;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};
use percent_encoding::percent_decode_str;
use postern_core::Operation;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::comparison::Gap;

const START: &[u8] = br#"{"kind":"Event","apiVersion":"audit.k8s.io/"#;
const CONNECTIONS: [&str; 4] = ["attach", "exec", "portforward", "proxy"];

/// How the API server words the failures that come of validating admission, or after it.
const LATE_FAILURES: [&str; 6] = [
    "admission webhook \"",
    "failed calling webhook",
    "ValidatingAdmissionPolicy",
    "exceeded quota",
    "failed quota",
    "already exists",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Event<'a> {
    #[serde(rename = "auditID")]
    pub(crate) id: String,
    pub(super) stage: String,
    #[serde(rename = "requestURI")]
    pub(super) uri: String,
    pub(crate) verb: String,
    #[serde(borrow)]
    user: Option<&'a RawValue>,
    #[serde(borrow)]
    impersonated_user: Option<&'a RawValue>,
    pub(crate) object_ref: Option<ObjectRef>,
    response_status: Option<Status>,
    #[serde(borrow)]
    request_object: Option<&'a RawValue>,
    #[serde(borrow)]
    response_object: Option<&'a RawValue>,
    pub(crate) request_received_timestamp: Option<String>,
    #[serde(borrow)]
    annotations: Option<&'a RawValue>,
    /// Of an EventList, which the API server posts to an audit webhook.
    #[serde(borrow)]
    items: Option<Vec<Event<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ObjectRef {
    pub(crate) api_group: String,
    pub(crate) api_version: String,
    pub(crate) resource: String,
    pub(crate) subresource: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: u16,
    message: String,
}

/// Whether a line surely holds one read, which tells nothing of any object. Most of a log is such
/// lines, so this only searches the bytes.
pub(super) fn is_plain_read(line: &[u8]) -> bool {
    static FINDERS: LazyLock<[Finder<'static>; 4]> = LazyLock::new(|| {
        [&br#""verb":"#[..], START, br#""subresource":"#, br#""responseObject":"#].map(Finder::new)
    });
    let [verb, start, subresource, response] = &*FINDERS;
    let Some((b'{', line)) = line.split_first() else { return false };
    let Some((before, rest)) = verb.find(line).and_then(|at| line.split_at_checked(at)) else {
        return false;
    };
    let value = rest.get(verb.needle().len()..).unwrap_or_default().trim_ascii_start();
    let has = |finder: &Finder<'_>| finder.find(line).is_some();
    let is_read = value.starts_with(br#""list""#)
        || value.starts_with(br#""watch""#)
        || value.starts_with(br#""get""#) && !has(subresource) && !has(response);
    // After a brace, the verb may be a body's.
    is_read && memchr::memchr(b'{', before).is_none() && !has(start)
}

/// The events on a line. An API server that was killed goes on where it broke off, on the same line.
pub(crate) fn events_in(line: &[u8]) -> Vec<Result<Event<'_>, Gap>> {
    let Ok(mut event) = serde_json::from_slice::<Event<'_>>(line) else {
        let starts: Vec<_> = memmem::find_iter(line, START).filter(|at| *at > 0).collect();
        if starts.is_empty() {
            return vec![Err(Gap::BrokenLine)];
        }
        let ends = starts.iter().copied().chain([line.len()]);
        let pieces = [0].into_iter().chain(starts.iter().copied()).zip(ends);
        return pieces.flat_map(|(start, end)| line.get(start..end)).flat_map(events_in).collect();
    };
    let events = event.items.take().unwrap_or_else(|| vec![event]);
    events
        .into_iter()
        .map(|it| if it.verb.is_empty() { Err(Gap::NoEvent) } else { Ok(it) })
        .collect()
}

impl Event<'_> {
    /// What admission is asked, if it is.
    pub(crate) fn operation(&self) -> Option<Operation> {
        let target = self.object_ref.as_ref()?;
        match self.verb.as_str() {
            _ if CONNECTIONS.contains(&target.subresource.as_str()) => Some(Operation::Connect),
            "create" => Some(Operation::Create),
            "update" | "patch" => Some(Operation::Update),
            "delete" | "deletecollection" => Some(Operation::Delete),
            _ => None,
        }
    }

    /// Whether no other event of this request is to come.
    pub(crate) fn is_last(&self) -> bool {
        !matches!(self.stage.as_str(), "RequestReceived" | "ResponseStarted")
    }

    /// Admission sees the user who is impersonated.
    pub(crate) fn user_info(&self) -> Value {
        parse(self.impersonated_user.or(self.user)).unwrap_or_else(|| serde_json::json!({}))
    }

    /// The object, the patch, or a deletion's options.
    pub(super) fn body(&self) -> Option<Value> {
        parse(self.request_object)
    }

    /// The object or the list that was answered, unless it is a Status, a table or metadata alone.
    pub(crate) fn response(&self) -> Option<Value> {
        let object = parse(self.response_object.filter(|_| self.has_succeeded()))?;
        let (version, kind) = (object.get("apiVersion")?.as_str()?, object.get("kind")?.as_str()?);
        (!version.starts_with("meta.k8s.io/") && (version, kind) != ("v1", "Status"))
            .then_some(object)
    }

    pub(super) fn code(&self) -> u16 {
        self.response_status.as_ref().map_or(200, |status| status.code)
    }

    pub(crate) fn has_succeeded(&self) -> bool {
        self.code() < 300 && self.stage != "Panic"
    }

    /// Whether it failed before validating webhooks were called, so that no policy had a say.
    pub(super) fn has_failed_early(&self, target: &ObjectRef, operation: Operation) -> bool {
        let message = self.response_status.as_ref().map_or("", |status| &status.message);
        let is_unauthorized = || {
            self.annotations().get("authorization.k8s.io/decision").is_some_and(|it| it == "forbid")
        };
        // The code of `exec`, `eviction` and their like runs after admission.
        let acts_later = operation == Operation::Connect
            || operation == Operation::Create && !target.subresource.is_empty();
        match self.code() {
            ..400 | 500.. => false,
            401 => true,
            403 if is_unauthorized() || message.contains(" is forbidden: User \"") => true,
            _ if acts_later || LATE_FAILURES.iter().any(|it| message.contains(it)) => false,
            400 | 403 | 422 => !message.is_empty(),
            409 => operation != Operation::Create,
            _ => true,
        }
    }

    /// Whether a webhook changed the object.
    pub(super) fn was_mutated(&self) -> bool {
        self.annotations().iter().any(|(key, value)| {
            key.starts_with("mutation.webhook.admission.k8s.io/")
                && value.contains("\"mutated\":true")
        })
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        let is_deletion = self.operation() == Some(Operation::Delete);
        self.parameter("dryRun").is_some()
            || is_deletion && self.body().is_some_and(|it| it.pointer("/dryRun/0").is_some())
    }

    /// The first value of a parameter in the query.
    pub(super) fn parameter(&self, name: &str) -> Option<String> {
        self.parameters(name).into_iter().next().filter(|value| !value.is_empty())
    }

    pub(super) fn parameters(&self, name: &str) -> Vec<String> {
        let query = self.uri.split_once('?').map_or("", |(_, query)| query);
        let values = query.split('&').filter_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        let decode =
            |it: &str| percent_decode_str(&it.replace('+', " ")).decode_utf8_lossy().into();
        values.map(decode).collect()
    }

    fn annotations(&self) -> HashMap<String, String> {
        self.annotations.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
    }
}

fn parse(raw: Option<&RawValue>) -> Option<Value> {
    serde_json::from_str(raw?.get()).ok().filter(|it: &Value| it.is_object() || it.is_array())
}
