//! The work of the init container in a built chart's Pods.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use futures::future::select_all;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::archive;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const HANG_UP_TIMEOUT: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const GATEWAY_TIMEOUT: Duration = Duration::from_secs(8);

/// Unpacks an archive that `postern build` made. Nothing is written outside `folder`.
pub fn unpack(archive: &Path, folder: &Path) -> anyhow::Result<()> {
    let name = archive.display();
    let archive = File::open(archive).with_context(|| {
        format!(
            "cannot open {name}; if the module is in an image, build that anew, under a new tag"
        )
    })?;
    archive::unpack(archive, folder)
        .with_context(|| format!("cannot unpack {name} into {}", folder.display()))?;
    Ok(())
}

/// What a new gateway waits for. It fails every request until it has met each backend, so it must
/// not take over from the old before a backend that the upgrade adds is there.
pub struct Wait {
    /// Each is a host, a host and port, or several with `|` between them, of which one will do.
    pub backends: Vec<String>,
    /// After this, a gateway that lacks a backend is better than none.
    pub timeout: Duration,
    /// The gateways' own Service. While it has a ready Pod, the timeout does not end the wait.
    pub gateways: Option<String>,
}

impl Wait {
    /// Returns once the gateway may start.
    pub async fn run(&self, progress: fn(&str)) {
        let deadline = Instant::now().checked_add(self.timeout);
        for backend in &self.backends {
            progress(&format!("waiting for a ready Pod of {backend}"));
            let ready = select_all(backend.split('|').map(|it| Box::pin(until_ready(it))));
            tokio::select! {
                biased;
                _ = ready => {}
                () = self.until_needed(deadline, progress) => {
                    progress(&format!("going on without {backend}"));
                }
            }
        }
    }

    async fn until_needed(&self, deadline: Option<Instant>, progress: fn(&str)) {
        let Some(deadline) = deadline else { return std::future::pending().await };
        sleep_until(deadline).await;
        let Some(gateways) = &self.gateways else { return };
        // One try can meet a lost packet, or a Pod that is just leaving the Service.
        let serves = async || timeout(GATEWAY_TIMEOUT, until_ready(gateways)).await.is_ok();
        if serves().await {
            progress("still waiting, since another gateway is serving");
            while serves().await {
                sleep(POLL_INTERVAL).await;
            }
        }
    }
}

async fn until_ready(service: &str) {
    while !has_ready_pod(service).await {
        sleep(POLL_INTERVAL).await;
    }
}

async fn has_ready_pod(service: &str) -> bool {
    if !service.contains(':') {
        return lookup_host((service, 0)).await.is_ok();
    }
    let Ok(Ok(stream)) = timeout(CONNECT_TIMEOUT, TcpStream::connect(service)).await else {
        return false;
    };
    // A proxy, such as a mesh's, accepts every connection, and hangs up if it has no Pod.
    !matches!(timeout(HANG_UP_TIMEOUT, stream.peek(&mut [0])).await, Ok(Ok(0) | Err(_)))
}
