//! The writes that the watcher makes for an operator.

use async_trait::async_trait;
use bytes::Bytes;
use postern_proto::v1::operator_client::OperatorClient;
use postern_proto::v1::{ApplyChildrenRequest, RecordEventRequest, UpdateStatusRequest};
use postern_runtime::grpc::{Channel, Endpoints};
use tonic::{Code, Status};

/// Above all the children of one owner.
pub const MESSAGE_BYTES: usize = 64 << 20;

/// The service `postern.v1.Operator`, wherever it is. The protocol says what each code means.
#[async_trait]
pub trait OperatorWrites: Send + Sync {
    /// Makes these the subject's only children, and gives them as they now are.
    async fn apply_children(&self, request: ApplyChildrenRequest) -> Result<Vec<Bytes>, Status>;

    /// Changes the subject's status.
    async fn update_status(&self, request: UpdateStatusRequest) -> Result<(), Status>;

    /// Records a Kubernetes Event on the subject.
    async fn record_event(&self, request: RecordEventRequest) -> Result<(), Status>;
}

/// The watcher, over gRPC.
pub struct WatcherWrites(Endpoints);

impl WatcherWrites {
    /// Asks whichever replica answers.
    pub fn new(watcher: Endpoints) -> Self {
        Self(watcher)
    }
}

#[async_trait]
impl OperatorWrites for WatcherWrites {
    async fn apply_children(&self, request: ApplyChildrenRequest) -> Result<Vec<Bytes>, Status> {
        let call = self.0.call(|channel| {
            let request = request.clone();
            async move { client(channel).apply_children(request).await }
        });
        Ok(call.await.map_err(explained)?.into_inner().children)
    }

    async fn update_status(&self, request: UpdateStatusRequest) -> Result<(), Status> {
        let call = self.0.call(|channel| {
            let request = request.clone();
            async move { client(channel).update_status(request).await }
        });
        call.await.map(drop).map_err(explained)
    }

    async fn record_event(&self, request: RecordEventRequest) -> Result<(), Status> {
        let call = self.0.call(|channel| {
            let request = request.clone();
            async move { client(channel).record_event(request).await }
        });
        call.await.map(drop).map_err(explained)
    }
}

fn client(channel: Channel) -> OperatorClient<Channel> {
    OperatorClient::new(channel).max_decoding_message_size(MESSAGE_BYTES)
}

fn explained(status: Status) -> Status {
    match status.code() {
        Code::Unimplemented => Status::unimplemented(
            "the watcher makes no writes for operators; upgrade it, or give its address",
        ),
        _ => status,
    }
}
