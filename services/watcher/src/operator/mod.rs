//! The service `postern.v1.Operator`: a reconciler's writes, made by any replica.

mod children;
mod events;
mod grant;
mod kinds;
mod ownership;
mod roles;
mod status;

use std::sync::Arc;
use std::time::Duration;

use postern_backend::Backend;
use postern_module::Module;
use postern_proto::v1::operator_server::{Operator, OperatorServer};
use postern_proto::v1::{
    self, ApplyChildrenRequest, ApplyChildrenResponse, RecordEventRequest, RecordEventResponse,
    UpdateStatusRequest, UpdateStatusResponse,
};
use postern_watcher_client::operator::MESSAGE_BYTES;
use tonic::{Code, Request, Response, Status};

use self::children::Applied;
use self::events::Events;
use self::grant::{Grant, Write};
use self::kinds::KnownKinds;
use crate::watches::{Api, ApiError, Key, Object, Resource};
use crate::{Caller, Context, module_name};

/// How often a write is tried whose object changes under it.
const TRIES: u32 = 12;
const LONGEST_MANAGER: usize = 128;

pub(crate) fn service(context: &Arc<Context>) -> OperatorServer<Service> {
    let service = Service {
        context: context.clone(),
        kinds: KnownKinds::new(context.watches.clone()),
        events: Events::new(context.recorder.clone()),
        applied: Applied::default(),
    };
    OperatorServer::new(service).max_decoding_message_size(MESSAGE_BYTES)
}

/// The service where there is no cluster. It says so to every call.
pub fn without_cluster() -> OperatorServer<impl Operator> {
    OperatorServer::new(NoCluster).max_decoding_message_size(MESSAGE_BYTES)
}

/// The field manager of what the watcher writes for a backend.
pub(crate) fn field_manager(module: &Module, backend: &Backend) -> String {
    let name = format!("postern/{}/{}", module_name(module), backend.name());
    name.chars().filter(char::is_ascii_graphic).take(LONGEST_MANAGER).collect()
}

pub(crate) struct Service {
    context: Arc<Context>,
    kinds: KnownKinds,
    events: Events,
    applied: Applied,
}

impl Service {
    fn api(&self) -> &Api {
        self.context.watches.api()
    }

    async fn grant(
        &self,
        caller: Caller,
        subject: Option<v1::Subject>,
        write: Write,
    ) -> Result<Grant, Status> {
        let subject = subject.unwrap_or_default();
        let v1::Subject { binding, api_version, kind, name, uid, .. } = &subject;
        if [binding, api_version, kind, name, uid].iter().any(|part| part.is_empty()) {
            return Err(Status::invalid_argument(
                "the subject needs a binding, an apiVersion, a kind, a name and a uid",
            ));
        }
        let declared = grant::declarations(caller, &self.context.backends, binding, write).await?;
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = self.kinds.require(group, version, kind).await?;
        let module = self.context.module.borrow().clone();
        Grant::new(declared, module, resource, subject)
    }

    /// The subject as the API server has it now, if it is still for the binding.
    async fn read_subject(&self, grant: &Grant) -> Result<Object, Status> {
        let Grant { resource, key, subject, .. } = grant;
        let found = self.look_up(resource, key).await?.filter(|it| *it.uid == subject.uid);
        let gone = || Status::not_found(format!("the {} {key} is gone", resource.kind));
        let live = found.ok_or_else(gone)?;
        grant.check_metadata(&live)?;
        Ok(live)
    }

    async fn look_up(&self, resource: &Resource, key: &Key) -> Result<Option<Object>, Status> {
        self.api().look_up(resource, key).await.map_err(|it| failure("read", resource, key, &it))
    }
}

#[tonic::async_trait]
impl Operator for Service {
    async fn apply_children(
        &self,
        request: Request<ApplyChildrenRequest>,
    ) -> Result<Response<ApplyChildrenResponse>, Status> {
        let caller = Caller::of(&request, &self.context.backends)?;
        let ApplyChildrenRequest { subject, children } = request.into_inner();
        let work = async {
            let grant = self.grant(caller, subject, Write::Children).await?;
            self.set_children(&grant, &children).await
        };
        Ok(Response::new(ApplyChildrenResponse { children: self.api().link.guard(work).await? }))
    }

    async fn update_status(
        &self,
        request: Request<UpdateStatusRequest>,
    ) -> Result<Response<UpdateStatusResponse>, Status> {
        let caller = Caller::of(&request, &self.context.backends)?;
        let UpdateStatusRequest { subject, status, conditions } = request.into_inner();
        let work = async {
            let grant = self.grant(caller, subject, Write::Status).await?;
            self.set_status(&grant, &status, conditions).await
        };
        self.api().link.guard(work).await.map(|()| Response::new(UpdateStatusResponse {}))
    }

    async fn record_event(
        &self,
        request: Request<RecordEventRequest>,
    ) -> Result<Response<RecordEventResponse>, Status> {
        let caller = Caller::of(&request, &self.context.backends)?;
        let RecordEventRequest { subject, warning, reason, message } = request.into_inner();
        events::check_reason(&reason)?;
        match self.api().link.guard(self.grant(caller, subject, Write::Event)).await {
            Ok(grant) => self.events.record(&grant, warning, &reason, &message),
            Err(status) if status.code() == Code::Unavailable => {
                tracing::warn!(reason, cause = status.message(), "cannot write an Event");
            }
            Err(status) => return Err(status),
        }
        Ok(Response::new(RecordEventResponse {}))
    }
}

/// Makes a write again for as long as it is `ABORTED`, since its object has changed.
async fn until_unopposed<T, F: Future<Output = Result<T, Status>>>(
    mut write: impl FnMut(u32) -> F,
) -> Result<T, Status> {
    let mut tries = 0;
    loop {
        match write(tries).await {
            Err(status) if status.code() == Code::Aborted => {
                tries += 1;
                if tries == TRIES {
                    return Err(Status::unavailable(status.message()));
                }
                tokio::time::sleep(Duration::from_millis(fastrand::u64(..=u64::from(tries) * 20)))
                    .await;
            }
            outcome => return outcome,
        }
    }
}

/// What the backend is told when the API server has not let the watcher `verb` an object.
fn failure(verb: &str, resource: &Resource, key: &Key, error: &ApiError) -> Status {
    let code = match error.code {
        400 | 413 | 422 => Code::InvalidArgument,
        // Server-side apply reports a field that the schema lacks in this way.
        500 if error.message.contains("failed to create typed patch object") => {
            Code::InvalidArgument
        }
        403 => Code::PermissionDenied,
        409 => Code::Aborted,
        _ => Code::Unavailable,
    };
    let quotes_secret = resource.is_core("Secret") && code == Code::InvalidArgument;
    let cause = ApiError { code: if quotes_secret { 422 } else { error.code }, ..error.clone() };
    Status::new(
        code,
        format!("cannot {verb} the {} {key}: {}", resource.kind, cause.about(resource)),
    )
}

struct NoCluster;

fn no_cluster<T>(what: &str) -> Result<T, Status> {
    Err(Status::unavailable(format!(
        "there is no cluster here in which to {what}; run the module with `postern dev`, or test it \
         with its SDK's harness"
    )))
}

#[tonic::async_trait]
impl Operator for NoCluster {
    async fn apply_children(
        &self,
        _: Request<ApplyChildrenRequest>,
    ) -> Result<Response<ApplyChildrenResponse>, Status> {
        no_cluster("apply children")
    }

    async fn update_status(
        &self,
        _: Request<UpdateStatusRequest>,
    ) -> Result<Response<UpdateStatusResponse>, Status> {
        no_cluster("write a status")
    }

    async fn record_event(
        &self,
        _: Request<RecordEventRequest>,
    ) -> Result<Response<RecordEventResponse>, Status> {
        no_cluster("record an Event")
    }
}
