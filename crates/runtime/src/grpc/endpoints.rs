//! Calls to a server that has several replicas.

use std::sync::Arc;

use tonic::Status;

use super::{Channel, Dialer, Rotation, Target, is_unavailable};
use crate::Error;

/// The way to a server that has several URLs. Clones share the connections, and the choice.
#[derive(Clone)]
pub struct Endpoints(Arc<Rotation<Channel>>);

impl Endpoints {
    /// Connects on the first call.
    pub fn new(targets: &[Target], dialer: &Dialer) -> Result<Self, Error> {
        let channels = dialer.replicas(targets)?.into_iter().map(|(_, channel)| channel);
        Ok(Self(Arc::new(channels.collect())))
    }

    /// Makes a call that is safe to repeat: on the replica in use, then on each other for as long as
    /// they are unavailable.
    pub async fn call<T, F: Future<Output = Result<T, Status>>>(
        &self,
        mut call: impl FnMut(Channel) -> F,
    ) -> Result<T, Status> {
        let mut failure = Status::unavailable("no URL was given");
        for turn in self.0.turns() {
            match call(turn.replica.clone()).await {
                Err(status) if is_unavailable(&status) => failure = status,
                answer => {
                    turn.answered();
                    return answer;
                }
            }
        }
        Err(failure)
    }
}
