//! One `Admit` stream, as it is on the wire.

use futures::channel::mpsc::{UnboundedSender, unbounded};
use postern_core::Phase;
use postern_proto::v1::{self, admit_request::Call};
use tonic::{Code, Response, Status, Streaming};

use crate::probe::{Ask, Probe, Reply, selection};

pub(crate) struct Stream<'a> {
    probe: &'a Probe,
    calls: UnboundedSender<v1::AdmitRequest>,
    answers: Streaming<v1::AdmitResponse>,
}

impl<'a> Stream<'a> {
    /// Waits for the response headers before it sends any call, as a gateway does.
    pub async fn open(probe: &'a Probe) -> Result<Self, String> {
        let (calls, queue) = unbounded();
        let answers = probe.answer(probe.client().admit(queue)).await.map_err(|refusal| {
            format!("the stream did not open, with its headers before any call: {refusal}")
        })?;
        Ok(Self { probe, calls, answers })
    }

    pub fn call(&self, id: u64, ask: Ask) {
        let Ask { phase, revision, ids, review, object, traceparent } = ask;
        let bindings = ids.into_iter().map(selection).collect();
        self.send(v1::AdmitRequest {
            id,
            timeout_millis: self.probe.timeout.as_millis().try_into().unwrap_or(u32::MAX),
            traceparent: traceparent.unwrap_or_default().to_owned(),
            call: Some(match phase {
                Phase::Mutate => {
                    Call::Mutate(v1::MutateRequest { revision, review, bindings, object })
                }
                Phase::Validate => {
                    Call::Validate(v1::ValidateRequest { revision, review, bindings })
                }
            }),
            ..Default::default()
        });
    }

    pub fn cancel(&self, id: u64) {
        self.send(v1::AdmitRequest { id, cancel: true, ..Default::default() });
    }

    pub fn send(&self, request: v1::AdmitRequest) {
        // If the stream has ended, reading it says so.
        let _ = self.calls.unbounded_send(request);
    }

    /// Ends the caller's side.
    pub fn close(&self) {
        self.calls.close_channel();
    }

    /// The next answer with its id, or `None` at the stream's end.
    pub async fn next(&mut self) -> Result<Option<(u64, Reply)>, String> {
        let read = async { self.answers.message().await.map(Response::new) };
        let answer = self.probe.answer(read).await;
        let answer = answer.map_err(|refusal| format!("reading the stream gave {refusal}"))?;
        Ok(answer.map(|v1::AdmitResponse { id, outcomes, code, message }| match Code::from(code) {
            Code::Ok => (id, Ok(outcomes)),
            code => (id, Err(Status::new(code, message).into())),
        }))
    }

    /// The next answer, which is owed.
    pub async fn owed(&mut self) -> Result<(u64, Reply), String> {
        self.next().await?.ok_or_else(|| "the stream ended while a call had no answer".to_owned())
    }

    /// Waits for the end. Until then, only the `cancelled` call may be answered.
    pub async fn end(&mut self, cancelled: Option<u64>) -> Result<(), String> {
        let mut may_answer = cancelled;
        while let Some((id, _)) = self.next().await? {
            if may_answer.take() != Some(id) {
                return Err(format!("it sent an answer with the id {id}, which no call waits for"));
            }
        }
        Ok(())
    }
}
