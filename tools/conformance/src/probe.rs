//! Calls to the backend, as they are on the wire: Postern's own client would mend some faults.

use std::fmt;
use std::time::{Duration, Instant};

use bytes::Bytes;
use postern_core::Phase;
use postern_proto::v1::evaluator_client::EvaluatorClient;
use postern_proto::v1::{self, outcome::Verdict};
use postern_runtime::causes;
use postern_runtime::grpc::{Channel, is_unavailable};
use tonic::metadata::MetadataValue;
use tonic::{Code, Request, Response, Status};

/// Room for a patch that rewrites the largest object.
const LARGEST_ANSWER: usize = 65 << 20;
/// A server that enforces the deadline gives up this much before the caller, under any status.
const CLOCK_SLACK: Duration = Duration::from_millis(50);

pub(crate) struct Probe {
    pub channel: Channel,
    pub timeout: Duration,
}

/// A call of `Mutate` or `Validate`.
#[derive(Clone)]
pub(crate) struct Ask {
    pub phase: Phase,
    pub revision: String,
    pub ids: Vec<String>,
    pub review: Bytes,
    pub object: Bytes,
    pub traceparent: Option<&'static str>,
}

/// A call of the watcher's.
pub(crate) enum Errand {
    Handle(v1::HandleRequest),
    Finalize(v1::FinalizeRequest),
    Run(v1::RunRequest),
}

/// The status that a call ended with, in place of an answer.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub code: Code,
    text: String,
}

pub(crate) type Reply = Result<Vec<v1::Outcome>, Refusal>;

impl Probe {
    pub async fn describe(&self, known_revision: &str) -> Result<v1::DescribeResponse, Refusal> {
        let request = self.request(v1::DescribeRequest { known_revision: known_revision.into() });
        self.answer(self.client().describe(request)).await
    }

    pub async fn ask(&self, ask: Ask) -> Reply {
        let Ask { phase, revision, ids, review, object, traceparent } = ask;
        let bindings = ids.into_iter().map(selection).collect();
        let mut request = self.request(v1::MutateRequest { revision, review, bindings, object });
        if let Some(value) = traceparent {
            request.metadata_mut().insert("traceparent", MetadataValue::from_static(value));
        }
        if phase == Phase::Mutate {
            return Ok(self.answer(self.client().mutate(request)).await?.outcomes);
        }
        let request = request.map(|v1::MutateRequest { revision, review, bindings, .. }| {
            v1::ValidateRequest { revision, review, bindings }
        });
        Ok(self.answer(self.client().validate(request)).await?.outcomes)
    }

    /// Every errand's answer fits that of `Handle`.
    pub async fn send(&self, errand: Errand) -> Result<v1::HandleResponse, Refusal> {
        let mut client = self.client();
        let handled = match errand {
            Errand::Handle(it) => return self.answer(client.handle(self.request(it))).await,
            Errand::Finalize(it) => self.answer(client.finalize(self.request(it))).await?.handled,
            Errand::Run(it) => self.answer(client.run(self.request(it))).await?.handled,
        };
        Ok(v1::HandleResponse { handled, ..Default::default() })
    }

    /// Waits for a call until the deadline.
    pub async fn answer<T>(
        &self,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> Result<T, Refusal> {
        let began = Instant::now();
        match tokio::time::timeout(self.timeout, call).await {
            Ok(Ok(response)) => Ok(response.into_inner()),
            Ok(Err(status)) if began.elapsed() + CLOCK_SLACK < self.timeout => Err(status.into()),
            _ => Err(Refusal {
                code: Code::DeadlineExceeded,
                text: format!("no answer came within {:?}", self.timeout),
            }),
        }
    }

    pub fn client(&self) -> EvaluatorClient<Channel> {
        EvaluatorClient::new(self.channel.clone()).max_decoding_message_size(LARGEST_ANSWER)
    }

    fn request<M>(&self, message: M) -> Request<M> {
        let mut request = Request::new(message);
        request.set_timeout(self.timeout);
        request
    }
}

pub(crate) fn selection(id: String) -> v1::Selection {
    v1::Selection { id, ..v1::Selection::default() }
}

/// An outcome's verdict, by the name of its message.
pub(crate) fn verdict(outcome: &v1::Outcome) -> &'static str {
    match outcome.verdict {
        Some(Verdict::Allow(_)) => "Allow",
        Some(Verdict::Deny(_)) => "Deny",
        Some(Verdict::Patch(_)) => "Patch",
        Some(Verdict::Skip(_)) => "Skip",
        Some(Verdict::Exempt(_)) => "Exempt",
        Some(Verdict::Failure(_)) => "Failure",
        None => "no verdict",
    }
}

/// The verdicts of a reply, or its status, to compare and to quote.
pub(crate) fn summary(reply: &Reply) -> String {
    match reply {
        Ok(outcomes) if outcomes.is_empty() => "no outcome".to_owned(),
        Ok(outcomes) => outcomes.iter().map(verdict).collect::<Vec<_>>().join(", "),
        Err(refusal) => refusal.to_string(),
    }
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        let cause = std::error::Error::source(&status).map(causes);
        Self {
            code: if is_unavailable(&status) { Code::Unavailable } else { status.code() },
            text: cause.unwrap_or_else(|| status.message().to_owned()),
        }
    }
}

/// Such as `INVALID_ARGUMENT (no JSON)`.
impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, letter) in format!("{:?}", self.code).chars().enumerate() {
            let gap = if position > 0 && letter.is_uppercase() { "_" } else { "" };
            write!(out, "{gap}{}", letter.to_ascii_uppercase())?;
        }
        if self.text.is_empty() { Ok(()) } else { write!(out, " ({})", self.text) }
    }
}
