//! Times how soon a follower leads after its leader got a signal.

use std::time::Instant;

use postern_tests::Signal;

use crate::{Cluster, Spread};

const LEADING: &str = "\"leading\"";

/// The log is polled, which adds at most an eighth, or 250 ms.
pub fn measure(cluster: &Cluster, signal: Signal, count: u16) -> Spread {
    let (mut leader, mut times) = (cluster.watcher(), Vec::new());
    leader.wait_for_log(LEADING);
    for _ in 0..count {
        let follower = cluster.watcher();
        follower.wait_for_log("read the store");
        let began = Instant::now();
        leader.signal(signal);
        follower.wait_for_log(LEADING);
        times.push(began.elapsed());
        leader = follower;
    }
    leader.signal(Signal::TERM);
    leader.wait();
    Spread::of(times)
}
