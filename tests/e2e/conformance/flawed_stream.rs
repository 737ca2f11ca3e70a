//! The flawed backend's `Admit`.

use std::collections::HashMap;

use futures::channel::mpsc;
use postern_proto::v1::{self, admit_request::Call};
use tonic::codegen::BoxStream;
use tonic::{Status, Streaming};

use super::flawed::{Flaw, Flawed};

type Answer = Result<v1::AdmitResponse, Status>;

pub async fn serve(
    backend: Flawed,
    mut calls: Streaming<v1::AdmitRequest>,
) -> BoxStream<v1::AdmitResponse> {
    let (flaw, (answers, stream)) = (backend.flaw, mpsc::unbounded());
    if flaw == Flaw::LateHeaders {
        let _ = calls.message().await;
    }
    tokio::spawn(async move {
        let mut running = HashMap::<_, tokio::task::JoinHandle<()>>::new();
        while let Ok(Some(call)) = calls.message().await {
            let (id, backend, answers) = (call.id, backend.clone(), answers.clone());
            if call.cancel && flaw != Flaw::AnswersCancel {
                running
                    .remove(&id)
                    .filter(|_| flaw != Flaw::IgnoresCancel)
                    .inspect(|it| it.abort());
                continue;
            }
            let work = async move { drop(answers.unbounded_send(answer(&backend, call).await)) };
            if flaw == Flaw::InOrder {
                work.await;
            } else {
                running.insert(id, tokio::spawn(work));
            }
        }
        if flaw == Flaw::DropsLastCalls {
            let _ = answers.unbounded_send(Err(Status::cancelled("the caller has gone")));
        }
    });
    Box::pin(stream)
}

async fn answer(backend: &Flawed, request: v1::AdmitRequest) -> Answer {
    let id = if backend.flaw == Flaw::RoundsIds { request.id as f64 as u64 } else { request.id };
    let result = match request.call {
        Some(Call::Mutate(call)) => backend.answer(call).await,
        Some(Call::Validate(v1::ValidateRequest { revision, review, bindings })) => {
            let call = v1::MutateRequest { revision, review, bindings, ..Default::default() };
            backend.answer(call).await
        }
        None => Err(Status::invalid_argument("no call")),
    };
    match result {
        Ok(outcomes) => Ok(v1::AdmitResponse { id, outcomes, ..Default::default() }),
        Err(status) if backend.flaw == Flaw::EndsOnError => Err(status),
        Err(status) => {
            Ok(v1::AdmitResponse { id, code: status.code().into(), ..Default::default() })
        }
    }
}
