//! A backend that notes each delivery, and does what the object's `data.value` says.
//!
//! `fail` fails, `fail-once` fails the first time, `again` asks to be repeated, and `hang` waits for
//! [`Operator::release`]. With the prefix `finalize-`, it is Finalize that does so.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use postern_backend::{Call, CallError, Delivery, Evaluator, Task, grpc};
use postern_core::*;
use postern_tests::{block_on, eventually};
use serde_json::Value;
use tokio::sync::watch;
use tonic::transport::server::{Server, TcpIncoming};

use super::Site;

pub const RECONCILE: Action = Action::Reconcile { queue: Queue::Object, generates: None };
pub const FINALIZE: Action = Action::Finalize { finalizer: None };

pub struct Operator {
    pub url: String,
    state: Arc<State>,
}

struct State {
    description: Mutex<Description>,
    /// Each is `BINDING OPERATION NAME=VALUE`, with the number of failures before it.
    calls: Mutex<Vec<(String, u32)>>,
    released: watch::Sender<bool>,
    down: watch::Sender<bool>,
}

/// A binding for the labelled objects of a kind.
pub fn binding_on(group: &str, kind: &str, name: &str, action: Action) -> Binding {
    let operations = vec![Operation::Create, Operation::Update, Operation::Delete];
    let targets =
        vec![Target { group: group.into(), kind: kind.into(), operations, ..Target::default() }];
    let labels = [("watched".to_owned(), String::new())].into();
    Binding::new(name, action, Filter { targets, labels, ..Filter::default() })
}

pub fn binding(name: &str, action: Action) -> Binding {
    binding_on("", "ConfigMap", name, action)
}

impl Operator {
    pub fn start(site: &Site, bindings: Vec<Binding>) -> Self {
        let capability = Capability {
            name: "app".into(),
            namespaces: vec![site.name.clone()],
            bindings,
            ..Capability::default()
        };
        let description = Description {
            revision: "1".into(),
            capabilities: vec![capability],
            ..Description::default()
        };
        let state = Arc::new(State {
            description: description.into(),
            calls: Mutex::default(),
            released: watch::Sender::new(false),
            down: watch::Sender::new(false),
        });
        let service = grpc::service(state.clone(), Default::default(), &Default::default());
        let address = block_on(async {
            let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
            let address = incoming.local_addr().unwrap();
            tokio::spawn(
                Server::builder().serve_with_incoming(service, incoming.with_nodelay(Some(true))),
            );
            address
        });
        Self { url: format!("http://{address}"), state }
    }

    pub fn revise(&self, bindings: Vec<Binding>) {
        let mut description = self.state.description.lock().unwrap();
        description.revision.push('1');
        description.capabilities[0].bindings = bindings;
    }

    pub fn release(&self) {
        self.state.released.send_replace(true);
    }

    pub fn set_down(&self, down: bool) {
        self.state.down.send_replace(down);
    }

    /// The calls that hold `text`, in the order in which they began.
    pub fn calls(&self, text: &str) -> Vec<String> {
        let calls = self.state.calls.lock().unwrap();
        calls.iter().map(|(call, _)| call.clone()).filter(|call| call.contains(text)).collect()
    }

    pub fn failures(&self, text: &str) -> Vec<u32> {
        let calls = self.state.calls.lock().unwrap();
        calls
            .iter()
            .filter(|(call, _)| call.contains(text))
            .map(|(_, failures)| *failures)
            .collect()
    }

    pub fn wait_for(&self, text: &str, times: usize) {
        eventually(&format!("{times} calls have {text:?}"), || {
            if self.calls(text).len() >= times { Ok(()) } else { Err(self.calls("")) }
        });
    }
}

impl State {
    fn check_up(&self) -> Result<(), CallError> {
        if *self.down.borrow() { Err(CallError::Unavailable("it is down".into())) } else { Ok(()) }
    }
}

#[tonic::async_trait]
impl Evaluator for State {
    async fn describe(&self, _: &str) -> Result<Option<Description>, CallError> {
        self.check_up().map(|()| Some(self.description.lock().unwrap().clone()))
    }

    async fn evaluate(&self, _: Call) -> Result<Vec<Outcome>, CallError> {
        Err(CallError::Failed("it has no binding for admission".into()))
    }

    async fn deliver(&self, delivery: Delivery) -> Result<Handled, CallError> {
        self.check_up()?;
        if *delivery.revision != self.description.lock().unwrap().revision {
            return Err(CallError::Stale);
        }
        let (binding, operation, object, failures, prefix) = match delivery.task {
            Task::Handle { binding, operation, object, failures } => {
                (binding, operation.as_str(), object, failures, "")
            }
            Task::Finalize { binding, object, failures } => {
                (binding, "FINALIZE", object, failures, "finalize-")
            }
            Task::Run { .. } => return Ok(Handled::Failed("it has no schedule".into())),
        };
        let object: Value = match serde_json::from_slice(&object) {
            Ok(object) => object,
            Err(error) => return Ok(Handled::Failed(format!("cannot decode it: {error}"))),
        };
        let [name, value] =
            [&object["metadata"]["name"], &object["data"]["value"]].map(|it| it.as_str().unwrap());
        let binding = binding.id.trim_start_matches("app/");
        self.calls
            .lock()
            .unwrap()
            .push((format!("{binding} {operation} {name}={value}"), failures));
        Ok(match value.strip_prefix(prefix) {
            Some("fail") => Handled::Failed("it broke".into()),
            Some("fail-once") if failures == 0 => Handled::Failed("it broke once".into()),
            Some("again") => Handled::Done {
                again_after: Some(Duration::from_millis(50)),
                generated: Vec::new(),
            },
            Some("hang") => {
                self.released.subscribe().wait_for(|it| *it).await.map(|_| Handled::DONE).unwrap()
            }
            _ => Handled::DONE,
        })
    }
}
