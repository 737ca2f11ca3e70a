//! A replica that notes each delivery, and does what the object's `data.value` says.
//!
//! `fail` fails, `fail-once` fails the first time, `again` asks to be repeated in a second, and `hang`
//! waits for [`Operator::release`]. `give-up` fails for good, and `app/BINDING/NAME` enqueues that.
//! With the prefix `finalize-`, it is Finalize that does so.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use postern_backend::{Call, CallError, Delivery, Evaluator, Task};
use postern_core::{
    Action, Binding, Capability, ClusterKind, Description, Enqueue, Exception, Filter, Generates,
    Handled, Operation, Outcome, Queue, Target,
};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::Instant;

use super::NAMESPACE;

pub(crate) const RECONCILE: Action = Action::Reconcile { queue: Queue::Object, generates: None };
pub(crate) const GLOBAL: Action = Action::Reconcile { queue: Queue::Global, generates: None };
pub(crate) const FINALIZE: Action = Action::Finalize { finalizer: None };

#[derive(Default)]
pub(crate) struct Operator {
    description: Mutex<Description>,
    /// What generating bindings answer, by name, in place of `copy("copy")`.
    templates: Mutex<HashMap<String, Value>>,
    calls: Mutex<Vec<Noted>>,
    released: watch::Sender<bool>,
    is_down: AtomicBool,
}

#[derive(Clone)]
pub(crate) struct Noted {
    /// `BINDING OPERATION NAME=VALUE`.
    text: String,
    /// How many came before it.
    pub(crate) failures: u32,
    pub(crate) at: Instant,
    /// The value of the old object.
    pub(crate) old: Option<String>,
}

/// A binding for the labelled ConfigMaps.
pub(crate) fn binding(name: &str, action: Action) -> Binding {
    let operations = vec![Operation::Create, Operation::Update, Operation::Delete];
    let targets = vec![Target { kind: "ConfigMap".into(), operations, ..Target::default() }];
    let labels = [("watched".to_owned(), String::new())].into();
    Binding::new(name, action, Filter { targets, labels, ..Filter::default() })
}

/// One that generates, by default ConfigMaps.
pub(crate) fn rule(name: &str, mut generates: Generates) -> Binding {
    if generates.kind.kind.is_empty() {
        generates.kind = ClusterKind { kind: "ConfigMap".into(), ..ClusterKind::default() };
    }
    binding(name, Action::Reconcile { queue: Queue::Object, generates: Some(generates) })
}

/// Exempts one object from one binding.
pub(crate) fn exception(id: &str, object: &str) -> Exception {
    Exception {
        name: "old".into(),
        bindings: vec![id.into()],
        filter: Filter { names: vec![object.into()], ..binding("", RECONCILE).filter },
        reason: "by hand".into(),
        expires: None,
        conditional: false,
    }
}

/// The template of the ConfigMap `PREFIX-X`, which has the value of the trigger `X`.
pub(crate) fn copy(prefix: &str) -> Value {
    let metadata = json!({"name": format!("{prefix}-$NAME")});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"value": "$VALUE"}})
}

impl Operator {
    /// With the one capability `app`, in [`NAMESPACE`].
    pub(crate) fn new(bindings: Vec<Binding>) -> Arc<Self> {
        let operator = Arc::new(Self::default());
        operator.edit(|description| {
            let (name, namespaces) = ("app".into(), vec![NAMESPACE.into()]);
            description.capabilities =
                vec![Capability { name, namespaces, bindings, ..Capability::default() }];
        });
        operator
    }

    /// Its revision follows its content.
    pub(crate) fn edit(&self, edit: impl FnOnce(&mut Description)) {
        let mut description = self.description.lock().unwrap();
        edit(&mut description);
        description.revision =
            format!("{:?}", (&description.capabilities, &description.exceptions));
    }

    pub(crate) fn revise(&self, bindings: Vec<Binding>) {
        self.edit(|description| description.capabilities[0].bindings = bindings);
    }

    /// In `template`, `$NAME` and `$VALUE` stand for those of the trigger.
    pub(crate) fn answer(&self, rule: &str, template: Value) {
        self.templates.lock().unwrap().insert(rule.into(), template);
    }

    pub(crate) fn release(&self) {
        self.released.send_replace(true);
    }

    pub(crate) fn set_down(&self, is_down: bool) {
        self.is_down.store(is_down, Ordering::Relaxed);
    }

    /// The calls that hold `text`, in the order in which they began.
    pub(crate) fn noted(&self, text: &str) -> Vec<Noted> {
        self.calls.lock().unwrap().iter().filter(|it| it.text.contains(text)).cloned().collect()
    }

    pub(crate) fn calls(&self, text: &str) -> Vec<String> {
        self.noted(text).into_iter().map(|it| it.text).collect()
    }

    fn described(&self) -> Result<MutexGuard<'_, Description>, CallError> {
        match self.is_down.load(Ordering::Relaxed) {
            true => Err(CallError::Unavailable("it is down".into())),
            false => Ok(self.description.lock().unwrap()),
        }
    }
}

#[async_trait::async_trait]
impl Evaluator for Operator {
    async fn describe(&self, known: &str) -> Result<Option<Description>, CallError> {
        Ok(Some(self.described()?).filter(|it| it.revision != known).map(|it| it.clone()))
    }

    async fn evaluate(&self, _: Call) -> Result<Vec<Outcome>, CallError> {
        Err(CallError::Failed("it has no binding for admission".into()))
    }

    async fn deliver(&self, delivery: Delivery) -> Result<Handled, CallError> {
        if *delivery.revision != self.described()?.revision {
            return Err(CallError::Stale);
        }
        let old = match &delivery.task {
            Task::Handle { old_object: Some(old), .. } => serde_json::from_slice::<Value>(old)
                .unwrap()["data"]["value"]
                .as_str()
                .map(Into::into),
            _ => None,
        };
        let (binding, operation, object, failures, prefix) = match delivery.task {
            Task::Handle { binding, operation, object, failures, .. } => {
                (binding, operation.as_str(), object, failures, "")
            }
            Task::Finalize { binding, object, failures } => {
                (binding, "FINALIZE", object, failures, "finalize-")
            }
            Task::Run { .. } => return Ok(Handled::Failed("it has no schedule".into())),
        };
        let object: Value = serde_json::from_slice(&object).unwrap();
        let [name, value] =
            [&object["metadata"]["name"], &object["data"]["value"]].map(|it| it.as_str().unwrap());
        let binding = binding.id.split_once('/').unwrap().1;
        let text = format!("{binding} {operation} {name}={value}");
        self.calls.lock().unwrap().push(Noted { text, failures, at: Instant::now(), old });
        let template = self.templates.lock().unwrap().get(binding).cloned();
        let generated = template.unwrap_or_else(|| copy("copy")).to_string();
        let generated = vec![generated.replace("$NAME", name).replace("$VALUE", value).into()];
        Ok(match value.strip_prefix(prefix) {
            Some("fail") => Handled::Failed("it broke".into()),
            Some("fail-once") if failures == 0 => Handled::Failed("it broke once".into()),
            Some("again") => Handled::Done {
                again_after: Some(Duration::from_secs(1)),
                generated,
                enqueue: Vec::new(),
            },
            Some("give-up") => Handled::FailedPermanently("it never will".into()),
            Some(wanted) if wanted.starts_with("app/") => {
                let (binding, name) = wanted.rsplit_once('/').unwrap();
                let (binding, namespace, name) = (binding.into(), NAMESPACE.into(), name.into());
                let enqueue = vec![Enqueue { binding, namespace, name }];
                Handled::Done { again_after: None, generated, enqueue }
            }
            Some("hang") => {
                self.released.subscribe().wait_for(|it| *it).await.map(|_| Handled::DONE).unwrap()
            }
            _ => Handled::Done { again_after: None, generated, enqueue: Vec::new() },
        })
    }
}
