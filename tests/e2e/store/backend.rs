//! A backend that has capabilities and schedules, and notes each run.

use std::sync::{Arc, Mutex};

use postern_proto::v1::evaluator_server::{Evaluator, EvaluatorServer};
use postern_proto::v1::{self, handled};
use postern_runtime::Lifecycle;
use postern_runtime::grpc::{GrpcFlags, Server};
use postern_tests::block_on;
use tonic::{Request, Response, Status};

pub struct Backend {
    capabilities: Vec<v1::Capability>,
    runs: Mutex<Vec<v1::RunRequest>>,
}

pub fn capability(name: &str, schedules: impl Into<Vec<v1::Schedule>>) -> v1::Capability {
    v1::Capability { name: name.into(), schedules: schedules.into(), ..Default::default() }
}

pub fn every_second(name: &str) -> v1::Schedule {
    let timing = Some(v1::schedule::Timing::EverySeconds(1));
    v1::Schedule { name: name.into(), timing, ..Default::default() }
}

impl Backend {
    pub fn new(capabilities: impl Into<Vec<v1::Capability>>) -> Arc<Self> {
        Arc::new(Self { capabilities: capabilities.into(), runs: Mutex::default() })
    }

    /// Serves on a loopback port, or any for 0, and gives the URL.
    pub fn serve(self: &Arc<Self>, port: u16) -> String {
        let service = EvaluatorServer::from_arc(self.clone());
        block_on(async move {
            let listener = GrpcFlags::default().listen(([127, 0, 0, 1], port).into()).unwrap();
            let url = format!("http://{}", listener.address());
            let server = Server::new(postern_proto::DESCRIPTORS).with_service(service);
            server.serve(listener, &Lifecycle::default()).await.unwrap();
            url
        })
    }

    pub fn runs(&self, schedule: &str) -> Vec<v1::RunRequest> {
        let runs = self.runs.lock().unwrap();
        runs.iter().filter(|run| run.schedule == schedule).cloned().collect()
    }

    pub fn numbers(&self, schedule: &str) -> Vec<u64> {
        self.runs(schedule).iter().map(|run| run.number).collect()
    }
}

#[tonic::async_trait]
impl Evaluator for Backend {
    async fn describe(
        &self,
        _: Request<v1::DescribeRequest>,
    ) -> Result<Response<v1::DescribeResponse>, Status> {
        let (revision, capabilities) = ("1".into(), self.capabilities.clone());
        Ok(Response::new(v1::DescribeResponse { revision, capabilities, ..Default::default() }))
    }

    async fn run(
        &self,
        request: Request<v1::RunRequest>,
    ) -> Result<Response<v1::RunResponse>, Status> {
        let result = match request.get_ref().schedule.ends_with("/failing") {
            true => handled::Result::Failure(v1::Failure {
                cause: "out of paper".into(),
                ..Default::default()
            }),
            false => handled::Result::Done(v1::Done::default()),
        };
        self.runs.lock().unwrap().push(request.into_inner());
        Ok(Response::new(v1::RunResponse { handled: Some(v1::Handled { result: Some(result) }) }))
    }
}
