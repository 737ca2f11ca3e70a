//! A backend that notes each delivery.

use std::sync::{Arc, Mutex};

use postern_backend::{Call, CallError, Delivery, Evaluator, Task, grpc};
use postern_core::*;
use postern_tests::{block_on, eventually};
use serde_json::Value;
use tonic::transport::server::{Server, TcpIncoming};

use super::Site;

pub const RECONCILE: Action = Action::Reconcile { queue: Queue::Object, generates: None };
pub const FINALIZE: Action = Action::Finalize { finalizer: None };

pub struct Operator {
    pub url: String,
    state: Arc<State>,
}

struct State {
    description: Description,
    /// Each is `BINDING OPERATION NAME=VALUE`.
    calls: Mutex<Vec<String>>,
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
        let state = Arc::new(State { description, calls: Mutex::default() });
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

    /// The calls that hold `text`, in the order in which they began.
    pub fn calls(&self, text: &str) -> Vec<String> {
        let calls = self.state.calls.lock().unwrap();
        calls.iter().filter(|call| call.contains(text)).cloned().collect()
    }

    pub fn wait_for(&self, text: &str, times: usize) {
        eventually(&format!("{times} calls have {text:?}"), || {
            if self.calls(text).len() >= times { Ok(()) } else { Err(self.calls("")) }
        });
    }
}

#[tonic::async_trait]
impl Evaluator for State {
    async fn describe(&self, _: &str) -> Result<Option<Description>, CallError> {
        Ok(Some(self.description.clone()))
    }

    async fn evaluate(&self, _: Call) -> Result<Vec<Outcome>, CallError> {
        Err(CallError::Failed("it has no binding for admission".into()))
    }

    async fn deliver(&self, delivery: Delivery) -> Result<Handled, CallError> {
        let (binding, operation, object) = match delivery.task {
            Task::Handle { binding, operation, object, .. } => {
                (binding, operation.as_str(), object)
            }
            Task::Finalize { binding, object, .. } => (binding, "FINALIZE", object),
            Task::Run { .. } => return Ok(Handled::Failed("it has no schedule".into())),
        };
        let object: Value = match serde_json::from_slice(&object) {
            Ok(object) => object,
            Err(error) => return Ok(Handled::Failed(format!("cannot decode it: {error}"))),
        };
        let [name, value] = [&object["metadata"]["name"], &object["data"]["value"]]
            .map(|it| it.as_str().unwrap_or_default());
        let binding = binding.id.trim_start_matches("app/");
        self.calls.lock().unwrap().push(format!("{binding} {operation} {name}={value}"));
        Ok(Handled::DONE)
    }
}
