//! The one task that feeds the controller, and carries out what it decides.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::claims::{self, Claims};
use super::controller::Controller;
use super::informers::{Informers, Update};
use super::plan::Monitor;
use super::ports::Ports;
use super::{Identity, generate};

const TIDY_INTERVAL: Duration = Duration::from_secs(10);

pub(super) async fn run(
    ports: Ports,
    identity: Identity,
    mut monitor: Monitor,
    ending: CancellationToken,
) {
    let ports = Arc::new(ports);
    let (send_loaded, mut loaded) = oneshot::channel();
    let (record, to_record) = watch::channel(Claims::new());
    let keeper = claims::keep(ports.claims.clone(), send_loaded, to_record);
    let _keeper = AbortOnDropHandle::new(tokio::spawn(keeper));
    let mut informers = Informers::new(ports.kinds.clone(), generate::selector(&identity.owner));
    let mut children = Informers::of_children(ports.kinds.clone());
    let mut controller = Controller::new(monitor.snapshot(), identity, ports.limits);
    let mut running = JoinSet::new();
    let mut depths = ports.metrics.queue_depths();
    let mut tidy = interval(TIDY_INTERVAL);
    tidy.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        // Until the record has been read, writing it would lose what it holds.
        if loaded.is_terminated() && *record.borrow() != *controller.claims() {
            record.send_replace(controller.claims().clone());
        }
        controller.take_watch_commands().into_iter().for_each(|it| informers.apply(it));
        controller.take_child_commands().into_iter().for_each(|it| children.apply(it));
        while let Some(task) = controller.next_task(Instant::now()) {
            let output_watch = task.output_feed().and_then(|feed| informers.watch(feed));
            running.spawn(task.run(ports.clone(), output_watch));
        }
        controller.depths().for_each(|(pool, depth)| depths.set(pool, depth));
        let alarm = controller.alarm();
        tokio::select! {
            () = ending.cancelled() => break,
            update = informers.next() => match update {
                Update::Discovered(target, resources) => controller.discovered(target, resources),
                Update::Changed(feed, change) => controller.changed(&feed, change),
            },
            update = children.next() => match update {
                Update::Discovered(target, found) => controller.children_discovered(&target, found),
                Update::Changed(feed, change) => controller.child_changed(&feed, &change),
            },
            Some(finished) = running.join_next() => match finished {
                Ok(finished) => controller.finish(finished, Instant::now()),
                // The job's queue would stand still for ever. A new term starts afresh.
                Err(error) => std::panic::resume_unwind(Box::new(error.to_string())),
            },
            () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {
                controller.wake(Instant::now());
            }
            Ok(claims) = &mut loaded, if !loaded.is_terminated() => controller.restore(claims),
            () = monitor.changed() => {
                controller.replan(monitor.snapshot());
                monitor.take_restarted().iter().for_each(|backend| controller.replay_to(backend));
            }
            _ = tidy.tick() => controller.drop_spent_claims(),
        }
        tokio::task::coop::consume_budget().await;
    }
    while running.join_next().await.is_some() {}
}
