use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::{join, join_all};
use postern_core::{Description, Outcome, Phase, Review, Verdict};
use postern_proto::v1;
use postern_proto::v1::admit_request::Call as Asked;
use postern_proto::v1::evaluator_client::EvaluatorClient;
use postern_proto::v1::evaluator_server::{self, EvaluatorServer};
use postern_runtime::Lifecycle;
use postern_runtime::grpc::{Channel, Dialer, GrpcFlags, Server};
use postern_runtime::trace::TraceContext;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tonic::codegen::BoxStream;
use tonic::{Code, Request, Response, Status, Streaming};

use super::AdmitStream;
use crate::grpc::{Client, ReviewLimits, server};
use crate::{Call, CallError, Evaluator};

const PATIENCE: Duration = Duration::from_secs(20);
const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-00ad6b7169203331-01";
const REVIEW: &str = r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":
    {"uid":"u","kind":{"kind":"Pod"},"resource":{"resource":"pods"},"operation":"CREATE","object":{}}}"#;

/// Does what a call's revision says, and answers with what it was told.
struct Scripted {
    holding: Notify,
    released: Semaphore,
    /// A call holds one of these for as long as it is held.
    held: Arc<()>,
}

#[async_trait]
impl Evaluator for Scripted {
    async fn describe(&self, _: &str) -> Result<Option<Description>, CallError> {
        Ok(None)
    }

    async fn evaluate(&self, call: Call) -> Result<Vec<Outcome>, CallError> {
        match &*call.revision {
            "stale" => return Err(CallError::Stale),
            "panic" => panic!("a fault in the backend"),
            "hold" => {
                let _held = self.held.clone();
                self.holding.notify_one();
                drop(self.released.acquire().await);
            }
            _ => {}
        }
        let (parent, state) = (call.trace.traceparent(), call.trace.tracestate());
        let told = [&*call.revision, &parent.unwrap_or_default(), state.unwrap_or_default()];
        Ok(vec![Outcome { warnings: told.map(String::from).into(), ..Verdict::Allowed.into() }])
    }
}

async fn serve(server: Server, lifecycle: &Lifecycle) -> SocketAddr {
    let listener = GrpcFlags::default().listen(([127, 0, 0, 1], 0).into()).unwrap();
    let address = listener.address();
    server.serve(listener, lifecycle).await.unwrap();
    address
}

fn channel_to(address: SocketAddr) -> Channel {
    Dialer::default().channel(&format!("http://{address}").parse().unwrap(), None).unwrap()
}

fn later() -> Instant {
    Instant::now() + PATIENCE
}

fn request(revision: &str) -> v1::AdmitRequest {
    let (revision, review) = (revision.into(), REVIEW.into());
    v1::AdmitRequest {
        traceparent: PARENT.into(),
        tracestate: "a=1".into(),
        call: Some(Asked::Validate(v1::ValidateRequest { revision, review, bindings: Vec::new() })),
        ..Default::default()
    }
}

struct Rig {
    backend: Arc<Scripted>,
    lifecycle: Lifecycle,
    address: SocketAddr,
    stream: AdmitStream,
}

impl Rig {
    async fn start() -> Self {
        let (holding, held) = Default::default();
        let backend = Arc::new(Scripted { holding, released: Semaphore::new(0), held });
        let lifecycle = Lifecycle::default();
        let offered = server(backend.clone(), ReviewLimits::default(), &lifecycle);
        let address = serve(offered, &lifecycle).await;
        let stream = AdmitStream::new(EvaluatorClient::new(channel_to(address)));
        let rig = Self { backend, lifecycle, address, stream };
        rig.until_open(true).await;
        rig
    }

    async fn ask(&self, revision: &str) -> Option<Result<Vec<String>, Code>> {
        let answer = self.stream.call(0, later(), || request(revision)).await?;
        Some(answer.map(|mut it| it.remove(0).warnings).map_err(|status| status.code()))
    }

    async fn until_open(&self, open: bool) {
        self.stream.set_offered(open, true);
        let wait = async {
            while self.ask("any").await.is_some() != open {
                tokio::task::yield_now().await;
            }
        };
        tokio::time::timeout(PATIENCE, wait).await.unwrap();
    }
}

#[tokio::test]
async fn each_call_gets_its_own_answer_while_an_earlier_one_waits() {
    let rig = Rig::start().await;
    let others = async {
        rig.backend.holding.notified().await;
        let names: Vec<_> = (0..100).map(|number| number.to_string()).collect();
        let answers = join_all(names.iter().map(|name| rig.ask(name))).await;
        for (name, answer) in names.iter().zip(answers) {
            assert_eq!(answer.unwrap().unwrap(), [name, PARENT, "a=1"]);
        }
        assert_eq!(rig.ask("stale").await, Some(Err(Code::FailedPrecondition)));
        let empty = rig.stream.call(0, later(), Default::default).await.unwrap();
        assert_eq!(empty.unwrap_err().code(), Code::InvalidArgument);
        assert!(rig.stream.call(1 << 20, later(), || request("large")).await.is_none());
        rig.backend.released.add_permits(1);
    };
    assert_eq!(join(rig.ask("hold"), others).await.0.unwrap().unwrap()[0], "hold");
}

#[tokio::test]
async fn a_call_ends_at_its_deadline() {
    let rig = Rig::start().await;
    let answer = rig.stream.call(0, Instant::now(), || request("hold")).await;
    assert_eq!(answer.unwrap().unwrap_err().code(), Code::DeadlineExceeded);
}

#[tokio::test]
async fn a_call_that_is_given_up_in_the_queue_is_never_sent() {
    let rig = Rig::start().await;
    assert!(rig.ask("hold").now_or_never().is_none());
    assert!(rig.ask("any").await.is_some());
    assert!(rig.backend.holding.notified().now_or_never().is_none());
}

#[tokio::test]
async fn a_call_that_is_given_up_on_is_cancelled_where_that_is_offered() {
    for offered in [false, true] {
        let rig = Rig::start().await;
        rig.stream.set_offered(true, offered);
        tokio::select! {
            _ = rig.ask("hold") => panic!("it is held"),
            () = rig.backend.holding.notified() => {}
        }
        // The stream keeps its order, so the cancel has been read by now.
        assert!(rig.ask("any").await.is_some());
        assert_eq!(Arc::strong_count(&rig.backend.held), if offered { 1 } else { 2 });
    }
}

#[tokio::test]
async fn a_connection_that_a_proxy_closes_leaves_its_calls_to_be_repeated() {
    let rig = Rig::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let stream = AdmitStream::new(EvaluatorClient::new(channel_to(listener.local_addr().unwrap())));
    let rig = Rig { stream, ..rig };
    let proxy = async {
        let (mut near, _) = listener.accept().await.unwrap();
        let mut far = TcpStream::connect(rig.address).await.unwrap();
        tokio::select! {
            _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
            () = rig.backend.holding.notified() => {}
        }
    };
    let call = rig.until_open(true).then(|()| rig.ask("hold"));
    assert_eq!(join(call, proxy).await.0, None);
}

#[tokio::test]
async fn a_shutdown_answers_what_has_begun_and_takes_no_more() {
    let rig = Rig::start().await;
    let shut_down = async {
        rig.backend.holding.notified().await;
        let release = async {
            rig.until_open(false).await;
            rig.backend.released.add_permits(1);
        };
        tokio::time::timeout(PATIENCE, join(rig.lifecycle.drain(), release)).await.unwrap();
    };
    assert_eq!(join(rig.ask("hold"), shut_down).await.0.unwrap().unwrap()[0], "hold");
}

#[tokio::test]
async fn a_caller_that_ignores_the_notice_does_not_hold_up_the_shutdown() {
    let rig = Rig::start().await;
    let opened =
        EvaluatorClient::new(channel_to(rig.address)).admit(futures::stream::pending()).await;
    tokio::time::timeout(PATIENCE, rig.lifecycle.drain()).await.unwrap();
    assert_eq!(opened.unwrap().into_inner().message().await.unwrap().unwrap().id, super::CLOSING);
}

#[tokio::test]
async fn a_stream_that_ends_leaves_its_calls_to_be_repeated_and_opens_again() {
    let rig = Rig::start().await;
    assert_eq!(join(rig.ask("hold"), rig.ask("panic")).await, (None, None));
    rig.until_open(true).await;
}

/// Offers the stream, if told to, and refuses it, as a proxy that knows only the unary calls would.
struct UnaryOnly {
    offers: bool,
    attempts: AtomicUsize,
}

#[async_trait]
impl evaluator_server::Evaluator for UnaryOnly {
    async fn describe(
        &self,
        _: Request<v1::DescribeRequest>,
    ) -> Result<Response<v1::DescribeResponse>, Status> {
        let (revision, admits_on_stream) = ("1".into(), self.offers);
        Ok(Response::new(v1::DescribeResponse { revision, admits_on_stream, ..Default::default() }))
    }

    async fn validate(
        &self,
        _: Request<v1::ValidateRequest>,
    ) -> Result<Response<v1::ValidateResponse>, Status> {
        Ok(Response::new(v1::ValidateResponse::default()))
    }

    async fn admit(
        &self,
        _: Request<Streaming<v1::AdmitRequest>>,
    ) -> Result<Response<BoxStream<v1::AdmitResponse>>, Status> {
        self.attempts.fetch_add(1, Relaxed);
        Err(Status::unimplemented("no streams"))
    }
}

#[tokio::test]
async fn the_stream_is_tried_once_for_each_offer_and_its_refusal_fails_no_call() {
    for offers in [false, true] {
        let backend = Arc::new(UnaryOnly { offers, attempts: AtomicUsize::new(0) });
        let service = EvaluatorServer::from_arc(backend.clone());
        let offered = Server::new(postern_proto::DESCRIPTORS).with_service(service);
        let client = Client::new(
            channel_to(serve(offered, &Lifecycle::default()).await),
            Default::default(),
        );
        client.describe("1").await.unwrap();
        for _ in 0..20 {
            let call = Call {
                phase: Phase::Validate,
                revision: "1".into(),
                review: Arc::new(Review::parse(REVIEW.into()).unwrap()),
                object: None,
                bindings: Vec::new(),
                deadline: later(),
                trace: TraceContext::default(),
            };
            assert_eq!(client.evaluate(call).await.unwrap().len(), 0);
        }
        assert_eq!(backend.attempts.load(Relaxed), usize::from(offers));
    }
}
