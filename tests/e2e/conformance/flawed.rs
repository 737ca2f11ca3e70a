//! A backend that is right but for one flaw. It is written from the protocol alone.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use postern_proto::v1::evaluator_server::{Evaluator, EvaluatorServer};
use postern_proto::v1::{self, handled, outcome::Verdict};
use postern_tests::block_on;
use serde_json::{Value, json};
use tonic::transport::server::{Server, TcpIncoming};
use tonic::{Request, Response, Status};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    /// Like all the others, it still has neither health nor reflection.
    None,
    NoRevision,
    NoTargets,
    BadCron,
    TerseToStrangers,
    ChangingDescription,
    IgnoresRevision,
    HandlersIgnoreRevision,
    StopsAtDenial,
    NoVerdict,
    SortsOutcomes,
    SilentDenial,
    DenialCode,
    AnnotationKey,
    Hangs,
    AllowsUnknown,
    Base64Patch,
    PatchWithoutParent,
    ValidatePatches,
    PatchesDeletion,
    IgnoresObject,
    DoesNotChain,
    RoundsIntegers,
    AllowsBadJson,
    FirstKey,
    OnlyV1,
    SmallMessages,
    OneAtATime,
    NoResult,
    AlwaysFails,
    Misnamed,
    LateHeaders,
    EndsOnError,
    RoundsIds,
    InOrder,
    DropsLastCalls,
    AnswersCancel,
    IgnoresCancel,
}

#[derive(Clone)]
pub struct Flawed {
    pub(super) flaw: Flaw,
    described: Arc<AtomicUsize>,
    busy: Arc<AtomicUsize>,
    /// Handlers and schedules that ran, and reviews that were no dry run.
    pub side_effects: Arc<AtomicUsize>,
}

impl Flawed {
    /// Gives its URL too.
    pub fn start(flaw: Flaw) -> (Arc<Self>, String) {
        let (described, busy, side_effects) = Default::default();
        let backend = Arc::new(Self { flaw, described, busy, side_effects });
        let limit = if flaw == Flaw::SmallMessages { 64 << 10 } else { 64 << 20 };
        let service = EvaluatorServer::from_arc(backend.clone()).max_decoding_message_size(limit);
        let address = block_on(async {
            let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
            let address = incoming.local_addr().unwrap();
            let incoming = incoming.with_nodelay(Some(true));
            tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
            address
        });
        (backend, format!("http://{address}"))
    }

    fn check_revision(&self, revision: &str) -> Result<(), Status> {
        let fits = revision == "1" || self.flaw == Flaw::IgnoresRevision;
        if fits { Ok(()) } else { Err(Status::failed_precondition("")) }
    }

    pub(super) async fn answer(&self, call: v1::MutateRequest) -> Result<Vec<v1::Outcome>, Status> {
        self.check_revision(&call.revision)?;
        match self.flaw {
            Flaw::Hangs => std::future::pending().await,
            Flaw::InOrder | Flaw::IgnoresCancel if is_slow(&call) => {
                tokio::time::sleep(Duration::from_millis(600)).await;
            }
            Flaw::OneAtATime => {
                // More than the checks of single bindings make at once.
                let others = self.busy.fetch_add(1, Relaxed);
                tokio::time::sleep(Duration::from_millis(20)).await;
                self.busy.fetch_sub(1, Relaxed);
                if others > 4 {
                    return Err(Status::resource_exhausted("busy"));
                }
            }
            _ => {}
        }
        let (review, mut object) = match self.parse(&call) {
            Some(parsed) => parsed,
            None if self.flaw == Flaw::AllowsBadJson => (Value::Null, Value::Null),
            None => return Err(Status::invalid_argument("not a review")),
        };
        self.side_effects
            .fetch_add((review.is_object() && review["request"]["dryRun"] != true).into(), Relaxed);
        let mut outcomes = Vec::new();
        for selection in call.bindings {
            let verdict = self.decide(&selection.id, &mut object);
            let denied = matches!(verdict, Verdict::Deny(_));
            let key = if self.flaw == Flaw::AnnotationKey { "a/b" } else { "b" };
            outcomes.push(v1::Outcome {
                verdict: Some(verdict).filter(|_| self.flaw != Flaw::NoVerdict),
                audit_annotations: [(key.into(), "c".into())].into(),
                ..Default::default()
            });
            if denied && self.flaw == Flaw::StopsAtDenial {
                break;
            }
        }
        if self.flaw == Flaw::SortsOutcomes {
            outcomes.sort_by_key(|it| matches!(it.verdict, Some(Verdict::Deny(_))));
        }
        Ok(outcomes)
    }

    fn parse(&self, call: &v1::MutateRequest) -> Option<(Value, Value)> {
        let review: Value = serde_json::from_slice(&call.review).ok()?;
        let mut object = review["request"]["object"].clone();
        if self.flaw == Flaw::FirstKey {
            let text = std::str::from_utf8(&call.review).ok()?.split_once("\"object\":")?.1;
            object = serde_json::Deserializer::from_str(text).into_iter().next()?.ok()?;
        }
        if !call.object.is_empty() && self.flaw != Flaw::IgnoresObject {
            object = serde_json::from_slice(&call.object).ok()?;
        }
        let understood = self.flaw != Flaw::OnlyV1 || review["apiVersion"] == "admission.k8s.io/v1";
        understood.then_some((review, object))
    }

    fn decide(&self, id: &str, object: &mut Value) -> Verdict {
        let failure = |cause: &str| {
            Verdict::Failure(v1::Failure { cause: cause.into(), ..Default::default() })
        };
        let patch = |patch: String| Verdict::Patch(v1::Patch { json_patch: patch.into() });
        match (id, self.flaw) {
            ("c/m1" | "c/m2", Flaw::PatchesDeletion) if object.is_null() => patch("[]".into()),
            ("c/m1" | "c/m2", _) if object.is_null() => Verdict::Allow(v1::Allow {}),
            ("c/m1" | "c/m2", _) => patch(self.label(&id[2..], object)),
            ("c/host", _) if object["spec"]["hostNetwork"] == true => Verdict::Deny(v1::Deny {
                messages: vec![if self.flaw == Flaw::SilentDenial { "" } else { "no" }.into()],
                code: if self.flaw == Flaw::DenialCode { 200 } else { 403 },
                ..Default::default()
            }),
            ("c/any", Flaw::ValidatePatches) => patch("[]".into()),
            ("c/any", Flaw::AlwaysFails) => failure("no \u{1b}[2Jdatabase"),
            ("c/host" | "c/any", _) | (_, Flaw::AllowsUnknown) => Verdict::Allow(v1::Allow {}),
            _ => failure("unknown"),
        }
    }

    /// Rewrites all of the metadata.
    fn label(&self, key: &str, object: &mut Value) -> String {
        let mut metadata = object["metadata"].clone();
        metadata["labels"][key] = "true".into();
        if let (Flaw::RoundsIntegers, Some(number)) = (self.flaw, metadata["generation"].as_f64()) {
            metadata["generation"] = (number as i64).into();
        }
        if self.flaw != Flaw::DoesNotChain {
            object["metadata"] = metadata.clone();
        }
        match self.flaw {
            Flaw::Base64Patch => "W10=".into(),
            Flaw::PatchWithoutParent => {
                json!([{"op": "add", "path": "/a/b", "value": 1}]).to_string()
            }
            _ => json!([{"op": "add", "path": "/metadata", "value": metadata}]).to_string(),
        }
    }

    fn work(&self, revision: &str, id: &str, object: &[u8]) -> Result<Option<v1::Handled>, Status> {
        if self.flaw != Flaw::HandlersIgnoreRevision {
            self.check_revision(revision)?;
        }
        let runs = id.starts_with("c/") && serde_json::from_slice::<Value>(object).is_ok();
        self.side_effects.fetch_add(runs.into(), Relaxed);
        let result = match runs {
            true => handled::Result::Done(v1::Done::default()),
            false => {
                handled::Result::Failure(v1::Failure { cause: "no".into(), ..Default::default() })
            }
        };
        Ok(Some(v1::Handled { result: Some(result).filter(|_| self.flaw != Flaw::NoResult) }))
    }
}

/// One of the calls that are made up for one binding.
fn is_slow(call: &v1::MutateRequest) -> bool {
    let is_deletion = String::from_utf8_lossy(&call.review).contains("DELETE");
    is_deletion && matches!(&call.bindings[..], [only] if only.id == "c/any")
}

type Answer<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl Evaluator for Flawed {
    async fn describe(
        &self,
        request: Request<v1::DescribeRequest>,
    ) -> Answer<v1::DescribeResponse> {
        let operations = vec![v1::Operation::Create.into(), v1::Operation::Delete.into()];
        let target = v1::Target { kind: "Pod".into(), operations, ..Default::default() };
        let filter = v1::Filter {
            targets: if self.flaw == Flaw::NoTargets { vec![] } else { vec![target] },
            name_regexes: vec!["^[a-z]+-[0-9]$".into()],
            ..Default::default()
        };
        let binding = |(name, phase): (&str, v1::Phase)| v1::Binding {
            name: name.into(),
            phase: phase.into(),
            filter: Some(filter.clone()),
            ..Default::default()
        };
        use v1::Phase::{Finalize, Mutate, Validate, Watch};
        let bindings = [
            ("m1", Mutate),
            ("m2", Mutate),
            ("host", Validate),
            ("any", Validate),
            (if self.flaw == Flaw::Misnamed { "W" } else { "w" }, Watch),
            ("f", Finalize),
        ];
        let cron = if self.flaw == Flaw::BadCron { "daily" } else { "0 3 * * *" };
        let timing = Some(v1::schedule::Timing::Cron(cron.into()));
        let calls =
            self.described.fetch_add((self.flaw == Flaw::ChangingDescription).into(), Relaxed);
        let capability = v1::Capability {
            name: "c".into(),
            description: calls.to_string(),
            bindings: bindings.map(binding).into(),
            schedules: vec![v1::Schedule { name: "s".into(), timing, ..Default::default() }],
            ..Default::default()
        };
        let terse =
            self.flaw == Flaw::TerseToStrangers && !request.get_ref().known_revision.is_empty();
        Ok(Response::new(v1::DescribeResponse {
            revision: if self.flaw == Flaw::NoRevision { "" } else { "1" }.into(),
            capabilities: if terse { vec![] } else { vec![capability] },
            admits_on_stream: true,
            cancels_on_stream: true,
            ..Default::default()
        }))
    }

    async fn mutate(&self, request: Request<v1::MutateRequest>) -> Answer<v1::MutateResponse> {
        Ok(Response::new(v1::MutateResponse { outcomes: self.answer(request.into_inner()).await? }))
    }

    async fn validate(
        &self,
        request: Request<v1::ValidateRequest>,
    ) -> Answer<v1::ValidateResponse> {
        let v1::ValidateRequest { revision, review, bindings } = request.into_inner();
        let call = v1::MutateRequest { revision, review, bindings, object: Bytes::new() };
        Ok(Response::new(v1::ValidateResponse { outcomes: self.answer(call).await? }))
    }

    async fn admit(
        &self,
        request: Request<tonic::Streaming<v1::AdmitRequest>>,
    ) -> Answer<tonic::codegen::BoxStream<v1::AdmitResponse>> {
        Ok(Response::new(super::flawed_stream::serve(self.clone(), request.into_inner()).await))
    }

    async fn handle(&self, request: Request<v1::HandleRequest>) -> Answer<v1::HandleResponse> {
        let call = request.into_inner();
        let handled = self.work(&call.revision, &call.binding.unwrap().id, &call.object)?;
        Ok(Response::new(v1::HandleResponse { handled, ..Default::default() }))
    }

    async fn finalize(
        &self,
        request: Request<v1::FinalizeRequest>,
    ) -> Answer<v1::FinalizeResponse> {
        let call = request.into_inner();
        let handled = self.work(&call.revision, &call.binding.unwrap().id, &call.object)?;
        Ok(Response::new(v1::FinalizeResponse { handled }))
    }

    async fn run(&self, request: Request<v1::RunRequest>) -> Answer<v1::RunResponse> {
        let call = request.into_inner();
        Ok(Response::new(v1::RunResponse {
            handled: self.work(&call.revision, &call.schedule, b"{}")?,
        }))
    }
}
