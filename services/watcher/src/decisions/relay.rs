//! A follower's way to the leader, whose address is on the Lease.

use std::net::SocketAddr;
use std::time::Duration;

use postern_proto::v1::decisions_client::DecisionsClient;
use postern_proto::v1::{FollowDecisionsRequest, FollowDecisionsResponse, RecordDecisionsRequest};
use postern_runtime::grpc::Channel;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};
use tonic::{Status, Streaming};

use super::Peers;
use crate::{Context, leadership};

/// Below a gateway's own timeout, so that the gateway hears the cause.
const CALL_TIMEOUT: Duration = Duration::from_millis(1500);
/// However many calls fail, the Lease is read no more often than this.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Relay(Mutex<Option<Sighting>>);

struct Sighting {
    at: Instant,
    leader: Result<Channel, String>,
    /// No call has failed since.
    is_trusted: bool,
}

impl Relay {
    pub(super) async fn record(
        &self,
        context: &Context,
        batch: RecordDecisionsRequest,
    ) -> Result<(), Status> {
        let batch = RecordDecisionsRequest { relayed: true, ..batch };
        let call =
            |mut leader: DecisionsClient<_>| async move { leader.record_decisions(batch).await };
        self.call(context, call).await.map(drop)
    }

    pub(super) async fn follow(
        &self,
        context: &Context,
        request: FollowDecisionsRequest,
    ) -> Result<Streaming<FollowDecisionsResponse>, Status> {
        let request = FollowDecisionsRequest { relayed: true, ..request };
        let call =
            |mut leader: DecisionsClient<_>| async move { leader.follow_decisions(request).await };
        self.call(context, call).await.map(tonic::Response::into_inner)
    }

    async fn call<T, F: Future<Output = Result<T, Status>>>(
        &self,
        context: &Context,
        call: impl FnOnce(DecisionsClient<Channel>) -> F,
    ) -> Result<T, Status> {
        let attempt = async {
            let leader = self.leader(context).await.map_err(Status::unavailable)?;
            call(DecisionsClient::new(leader)).await
        };
        let failure = match timeout(CALL_TIMEOUT, attempt).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(status)) if status.code() == tonic::Code::ResourceExhausted => {
                return Err(status);
            }
            Ok(Err(status)) => status.message().to_owned(),
            Err(_) => "it did not answer".into(),
        };
        if let Some(sighting) = &mut *self.0.lock().await {
            sighting.is_trusted = false;
        }
        Err(Status::unavailable(format!("cannot reach the leading watcher: {failure}")))
    }

    async fn leader(&self, context: &Context) -> Result<Channel, String> {
        let mut known = self.0.lock().await;
        if let Some(it) =
            known.as_ref().filter(|it| it.is_trusted || it.at.elapsed() < LOOK_INTERVAL)
        {
            return it.leader.clone();
        }
        let leader = look_up(context).await;
        *known = Some(Sighting {
            at: Instant::now(),
            is_trusted: leader.is_ok(),
            leader: leader.clone(),
        });
        leader
    }
}

async fn look_up(context: &Context) -> Result<Channel, String> {
    let address = leadership::election(context).leader_address().await;
    let address = address.map_err(|error| postern_cluster::explain(&error))?;
    let address: SocketAddr = address.and_then(|it| it.parse().ok()).ok_or("none leads now")?;
    let Peers { tls_name, dialer, .. } = &context.config.peers;
    let url = match tls_name {
        Some(name) => format!("https://{name}:{}", address.port()),
        None => format!("http://{address}"),
    };
    url.parse()
        .and_then(|target| dialer.channel(&target, Some(address)))
        .map_err(|it| it.to_string())
}
