//! Hands decisions to those who follow them. Each has a bounded queue, and holds up no other.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use futures::{Stream, StreamExt};
use postern_proto::v1::{AdmissionDecision, FollowDecisionsResponse};
use postern_runtime::metrics::registered;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::mpsc;
use tonic::Status;

use super::Filter;

/// Above a gateway's largest batch, which arrives all at once.
const QUEUED_DECISIONS: usize = 4096;
const MOST_MONITORS: usize = 64;
/// Few enough that a message of the largest decisions stays below gRPC's usual 4 MiB.
const DECISIONS_PER_MESSAGE: usize = 64;

static DROPPED: LazyLock<Counter> = LazyLock::new(|| {
    let help = "Decisions that were dropped because a monitor read too slowly";
    registered("watcher_monitor_dropped", help, Counter::default())
});

#[derive(Default)]
pub(super) struct Monitors(Mutex<Vec<Monitor>>);

struct Monitor {
    filter: Filter,
    /// `None` only wakes the reader, to tell it of losses.
    queue: mpsc::Sender<Option<Arc<AdmissionDecision>>>,
    losses: Arc<Losses>,
}

/// What a monitor has yet to be told of.
#[derive(Default)]
struct Losses {
    own: AtomicU64,
    of_gateways: AtomicU64,
}

impl Monitors {
    /// The chosen decisions from now on, after one empty message.
    pub(super) fn add(
        &self,
        filter: Filter,
    ) -> Result<impl Stream<Item = FollowDecisionsResponse> + use<>, Status> {
        let mut monitors = self.open();
        if monitors.len() >= MOST_MONITORS {
            let message = format!("{MOST_MONITORS} monitors are connected already; close one");
            return Err(Status::resource_exhausted(message));
        }
        LazyLock::force(&DROPPED);
        let (queue, mut waiting) = mpsc::channel(QUEUED_DECISIONS);
        let losses = Arc::<Losses>::default();
        monitors.push(Monitor { filter, queue, losses: losses.clone() });
        let batches = futures::stream::poll_fn(move |task| waiting.poll_recv(task))
            .ready_chunks(DECISIONS_PER_MESSAGE)
            .map(move |batch| FollowDecisionsResponse {
                decisions: batch.into_iter().flatten().map(Arc::unwrap_or_clone).collect(),
                dropped: losses.own.swap(0, Ordering::Relaxed),
                dropped_by_gateways: losses.of_gateways.swap(0, Ordering::Relaxed),
            });
        Ok(futures::stream::iter([FollowDecisionsResponse::default()]).chain(batches))
    }

    pub(super) fn publish(&self, decisions: Vec<AdmissionDecision>, dropped_by_gateway: u64) {
        let monitors = self.open();
        if monitors.is_empty() {
            return;
        }
        let decisions: Vec<_> = decisions.into_iter().map(Arc::new).collect();
        for Monitor { filter, queue, losses } in monitors.iter() {
            losses.of_gateways.fetch_add(dropped_by_gateway, Ordering::Relaxed);
            let chosen = decisions.iter().filter(|decision| filter.chooses(decision));
            let lost =
                chosen.filter(|&it| queue.try_send(Some(it.clone())).is_err()).count() as u64;
            losses.own.fetch_add(lost, Ordering::Relaxed);
            DROPPED.inc_by(lost);
            if lost > 0 || dropped_by_gateway > 0 {
                // If the queue is full, its reader has enough to wake it.
                let _ = queue.try_send(None);
            }
        }
    }

    fn open(&self) -> MutexGuard<'_, Vec<Monitor>> {
        let mut monitors = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        monitors.retain(|monitor| !monitor.queue.is_closed());
        monitors
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_slow_monitor_loses_the_excess_and_is_told_how_much() {
        let monitors = Monitors::default();
        let mut slow = monitors.add(Filter::new(Default::default()).unwrap()).unwrap().boxed();
        monitors.publish(vec![AdmissionDecision::default(); 3 * QUEUED_DECISIONS], 7);
        let messages: Vec<_> = std::iter::from_fn(|| slow.next().now_or_never()?).collect();
        let sum = |of: fn(&FollowDecisionsResponse) -> u64| messages.iter().map(of).sum::<u64>();
        assert_eq!(sum(|it| it.decisions.len() as u64), QUEUED_DECISIONS as u64);
        assert_eq!(sum(|it| it.dropped), 2 * QUEUED_DECISIONS as u64);
        assert_eq!(sum(|it| it.dropped_by_gateways), 7);
    }
}
