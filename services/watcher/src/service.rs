//! Assembles the watcher from its parts.

use std::sync::Arc;
use std::time::Duration;

use postern_cluster::explain;
use postern_runtime::grpc::Server;
use postern_runtime::{Error, Listener, Throttle};
use tokio::time::{sleep, timeout};

use crate::{Context, Reign, leadership};

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const PROBE_PAUSE: Duration = Duration::from_millis(250);

/// Serves on `listener`, and stands for leader. It is ready once the API server has answered,
/// whatever the backends do.
pub async fn start(context: Arc<Context>, listener: Listener) -> Result<(), Error> {
    let lifecycle = context.lifecycle.clone();
    tracing::info!(
        module = context.module_name,
        namespace = context.config.namespace,
        identity = context.identity,
        lease_duration = ?context.config.lease_duration,
        "configuration"
    );
    services(&context).serve(listener, &lifecycle).await?;
    lifecycle.spawn(leadership::run(context.clone(), lead));
    reach_api_server(&context).await;
    lifecycle.set_ready(true);
    Ok(())
}

/// What every replica serves.
fn services(_context: &Arc<Context>) -> Server {
    Server::new(postern_proto::DESCRIPTORS)
}

/// Starts what only the leader does. It is called anew for each term.
fn lead(_context: &Arc<Context>, _reign: &mut Reign) {}

async fn reach_api_server(context: &Context) {
    let complaints = Throttle::new(Duration::from_secs(10));
    loop {
        let cause = match timeout(PROBE_TIMEOUT, context.client.apiserver_version()).await {
            Ok(Ok(_)) => return,
            Ok(Err(error)) => explain(&error),
            Err(_) => "it did not answer".to_owned(),
        };
        if complaints.allows() {
            tracing::warn!(cause, "waiting for the API server");
        }
        sleep(PROBE_PAUSE).await;
    }
}
