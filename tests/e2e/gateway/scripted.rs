//! A backend that does as a test says. It is written from the protocol alone, on tonic's own server.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use postern_proto::v1::evaluator_server::{Evaluator, EvaluatorServer};
use postern_proto::v1::{self, outcome::Verdict};
use postern_tests::{block_on, eventually};
use tokio::sync::watch;
use tonic::metadata::MetadataMap;
use tonic::transport::server::{Server, TcpIncoming};
use tonic::{Request, Response, Status};

/// The one outcome of a call, or the status that it fails with.
pub type Answer = Result<Vec<v1::Outcome>, Status>;

/// It has one validating binding for Pods, `NAME/check`.
#[derive(Clone)]
pub struct Scripted {
    pub url: String,
    state: Arc<State>,
}

struct State {
    name: &'static str,
    /// While it is `None`, calls hang.
    answer: watch::Sender<Option<Answer>>,
    calls: AtomicUsize,
    metadata: Mutex<MetadataMap>,
}

pub fn outcome(verdict: Verdict) -> v1::Outcome {
    v1::Outcome { verdict: Some(verdict), ..Default::default() }
}

pub fn allow() -> Answer {
    Ok(vec![outcome(Verdict::Allow(v1::Allow {}))])
}

pub fn deny(message: &str) -> Answer {
    Ok(vec![outcome(Verdict::Deny(v1::Deny {
        messages: vec![message.into()],
        ..Default::default()
    }))])
}

impl Scripted {
    /// A backend whose calls hang until it is given an answer.
    pub fn hanging(name: &'static str) -> Self {
        let answer = watch::Sender::new(None);
        let state = Arc::new(State { name, answer, calls: 0.into(), metadata: Mutex::default() });
        let service = EvaluatorServer::from_arc(state.clone()).max_decoding_message_size(64 << 20);
        let address = block_on(async {
            let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
            let address = incoming.local_addr().unwrap();
            let incoming = incoming.with_nodelay(Some(true));
            tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
            address
        });
        Self { url: format!("http://{address}"), state }
    }

    pub fn answering(name: &'static str, answer: Answer) -> Self {
        let backend = Self::hanging(name);
        backend.answer(answer);
        backend
    }

    /// Answers the calls that hang, and all later ones.
    pub fn answer(&self, answer: Answer) {
        self.state.answer.send_replace(Some(answer));
    }

    pub fn calls(&self) -> usize {
        self.state.calls.load(Ordering::Relaxed)
    }

    pub fn wait_for_calls(&self, count: usize) {
        eventually("the backend has been called", || self.calls() >= count);
    }

    /// A header of the last call.
    pub fn header(&self, name: &str) -> String {
        self.state.metadata.lock().unwrap().get(name).unwrap().to_str().unwrap().to_owned()
    }
}

#[tonic::async_trait]
impl Evaluator for State {
    async fn describe(
        &self,
        _: Request<v1::DescribeRequest>,
    ) -> Result<Response<v1::DescribeResponse>, Status> {
        let operations = vec![v1::Operation::Create.into()];
        let target = v1::Target { kind: "Pod".into(), operations, ..Default::default() };
        let binding = v1::Binding {
            name: "check".into(),
            phase: v1::Phase::Validate.into(),
            filter: Some(v1::Filter { targets: vec![target], ..Default::default() }),
            ..Default::default()
        };
        let capability = v1::Capability {
            name: self.name.into(),
            bindings: vec![binding],
            ..Default::default()
        };
        Ok(Response::new(v1::DescribeResponse {
            revision: "1".into(),
            capabilities: vec![capability],
            ..Default::default()
        }))
    }

    async fn mutate(
        &self,
        _: Request<v1::MutateRequest>,
    ) -> Result<Response<v1::MutateResponse>, Status> {
        Err(Status::unimplemented("it has no mutating binding"))
    }

    async fn validate(
        &self,
        request: Request<v1::ValidateRequest>,
    ) -> Result<Response<v1::ValidateResponse>, Status> {
        *self.metadata.lock().unwrap() = request.metadata().clone();
        self.calls.fetch_add(1, Ordering::Relaxed);
        let mut answers = self.answer.subscribe();
        let answer = answers.wait_for(Option::is_some).await.unwrap().clone().unwrap();
        Ok(Response::new(v1::ValidateResponse { outcomes: answer? }))
    }
}
