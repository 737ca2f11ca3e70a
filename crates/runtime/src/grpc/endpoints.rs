//! Interchangeable replicas of a server, of which one is used until it fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tonic::Status;

use super::{Channel, Dialer, Target, is_unavailable};
use crate::Error;

/// The way to a server that has several URLs. Clones share the connections, and the choice.
#[derive(Clone)]
pub struct Endpoints {
    channels: Arc<[Channel]>,
    current: Arc<AtomicUsize>,
}

impl Endpoints {
    /// Connects on the first call.
    pub fn new(targets: &[Target], dialer: &Dialer) -> Result<Self, Error> {
        let channels = dialer.replicas(targets)?.into_iter().map(|(_, channel)| channel);
        Ok(Self { channels: channels.collect(), current: Arc::default() })
    }

    /// Makes a call that is safe to repeat: on the replica in use, then on each other for as long as
    /// they are unavailable.
    pub async fn call<T, F: Future<Output = Result<T, Status>>>(
        &self,
        mut call: impl FnMut(Channel) -> F,
    ) -> Result<T, Status> {
        let first = self.current.load(Ordering::Relaxed);
        let count = self.channels.len();
        let mut failure = Status::unavailable("no URL was given");
        for (index, channel) in self.channels.iter().enumerate().cycle().skip(first).take(count) {
            // A replica that hangs until the caller gives up is passed over too.
            let mut suspicion = Suspicion { endpoints: self, index: Some(index) };
            match call(channel.clone()).await {
                Err(status) if is_unavailable(&status) => failure = status,
                answer => {
                    suspicion.index = None;
                    return answer;
                }
            }
        }
        Err(failure)
    }
}

/// Moves on from a replica when dropped, unless it has answered.
struct Suspicion<'a> {
    endpoints: &'a Endpoints,
    index: Option<usize>,
}

impl Drop for Suspicion<'_> {
    fn drop(&mut self) {
        let Some(index) = self.index else { return };
        let Endpoints { channels, current } = self.endpoints;
        let next = (index + 1) % channels.len();
        // Another call may have moved on already.
        let _ = current.compare_exchange(index, next, Ordering::Relaxed, Ordering::Relaxed);
    }
}
