//! The service `postern.v1.Decisions`. Decisions meet at the leader, and followers pass calls on.

mod admissions;
mod filter;
mod monitors;
mod relay;

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

pub use admissions::{Admissions, ObjectVersion};
use filter::Filter;
use futures::StreamExt;
use futures::stream::BoxStream;
use monitors::Monitors;
use postern_proto::v1::decisions_server::{self, DecisionsServer};
use postern_proto::v1::{
    FollowDecisionsRequest, FollowDecisionsResponse, RecordDecisionsRequest,
    RecordDecisionsResponse,
};
use postern_runtime::grpc::Dialer;
use postern_runtime::metrics::registered;
use prometheus_client::metrics::counter::Counter;
use relay::Relay;
use tokio::sync::watch;
use tonic::{Request, Response, Status};

use crate::{Caller, Context};

const NOT_LEADER: &str = "this watcher no longer leads";

static RECEIVED: LazyLock<Counter> = LazyLock::new(|| {
    let help = "Decisions that reached this replica while it led";
    registered("watcher_decisions", help, Counter::default())
});

/// How replicas reach each other.
pub struct Peers {
    /// Where the others can reach this one.
    pub address: SocketAddr,
    /// A DNS name in every replica's certificate, where they use TLS.
    pub tls_name: Option<String>,
    /// Makes the connections.
    pub dialer: Dialer,
}

/// What the leader keeps of decisions.
#[derive(Default)]
pub struct Decisions {
    /// Recent admissions, for the links of deliveries' spans.
    pub admissions: Admissions,
    monitors: Monitors,
    leads: watch::Sender<bool>,
}

/// Takes decisions here until it is dropped.
pub(crate) async fn lead(context: Arc<Context>) {
    struct Leading<'a>(&'a watch::Sender<bool>);
    impl Drop for Leading<'_> {
        fn drop(&mut self) {
            self.0.send_replace(false);
        }
    }
    let leading = Leading(&context.decisions.leads);
    leading.0.send_replace(true);
    std::future::pending::<()>().await;
}

pub(crate) fn service(context: &Arc<Context>) -> DecisionsServer<Service> {
    LazyLock::force(&RECEIVED);
    DecisionsServer::new(Service { context: context.clone(), relay: Relay::default() })
}

pub(crate) struct Service {
    context: Arc<Context>,
    relay: Relay,
}

#[tonic::async_trait]
impl decisions_server::Decisions for Service {
    async fn record_decisions(
        &self,
        request: Request<RecordDecisionsRequest>,
    ) -> Result<Response<RecordDecisionsResponse>, Status> {
        if let Caller::Backend(_) = Caller::of(&request, &self.context.backends)? {
            return Err(Status::permission_denied("a backend may not record decisions"));
        }
        let (batch, decisions) = (request.into_inner(), &self.context.decisions);
        if *decisions.leads.borrow() {
            RECEIVED.inc_by(batch.decisions.len() as u64);
            decisions.admissions.remember(&batch.decisions);
            decisions.monitors.publish(batch.decisions, batch.dropped);
        } else if batch.relayed {
            return Err(Status::unavailable(NOT_LEADER));
        } else {
            self.relay.record(&self.context, batch).await?;
        }
        Ok(Response::new(RecordDecisionsResponse {}))
    }

    async fn follow_decisions(
        &self,
        request: Request<FollowDecisionsRequest>,
    ) -> Result<Response<BoxStream<'static, Result<FollowDecisionsResponse, Status>>>, Status> {
        let caller = Caller::of(&request, &self.context.backends)?;
        if !matches!(caller, Caller::Admin) {
            return Err(Status::permission_denied("only `admin` may follow decisions"));
        }
        let (request, context) = (request.into_inner(), self.context.clone());
        let filter = Filter::new(request.clone()).map_err(Status::invalid_argument)?;
        let mut leads = context.decisions.leads.subscribe();
        let is_leader = *leads.borrow_and_update();
        let stream = if is_leader {
            context.decisions.monitors.add(filter)?.map(Ok).boxed()
        } else if request.relayed {
            return Err(Status::unavailable(NOT_LEADER));
        } else {
            self.relay.follow(&context, request).await?.boxed()
        };
        let end = async move {
            tokio::select! {
                _ = leads.changed() => {}
                () = context.lifecycle.closing() => {}
            }
        };
        let farewell = futures::stream::iter([Err(Status::unavailable("the lead is changing"))]);
        Ok(Response::new(stream.take_until(end).chain(farewell).boxed()))
    }
}
