//! Lets each of many things happen in a burst, and after that at a steady rate.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

use tokio::time::Instant;

pub(crate) struct Pacer<K> {
    burst: u32,
    interval: Duration,
    /// When each will have its whole burst again.
    rested: HashMap<K, Instant>,
}

impl<K: Eq + Hash> Pacer<K> {
    pub(crate) fn new(burst: u32, interval: Duration) -> Self {
        Self { burst, interval, rested: HashMap::new() }
    }

    /// Counts one for `key`, or else says how long that has to wait.
    pub(crate) fn take(&mut self, key: K, now: Instant) -> Result<(), Duration> {
        if self.rested.len() == self.rested.capacity() {
            self.rested.retain(|_, rested| *rested > now);
            // Room to spare, so that the sweeps stay linear overall.
            self.rested.reserve(self.rested.len());
        }
        let rested = self.rested.entry(key).or_insert(now);
        let next = now.max(*rested) + self.interval;
        match (next - now).saturating_sub(self.interval * self.burst) {
            Duration::ZERO => {
                *rested = next;
                Ok(())
            }
            wait => Err(wait),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_has_its_burst_and_then_its_rate_and_those_at_rest_are_forgotten() {
        let (second, now) = (Duration::from_secs(1), Instant::now());
        let mut pacer = Pacer::new(2, second);
        assert_eq!([0; 3].map(|key| pacer.take(key, now)), [Ok(()), Ok(()), Err(second)]);
        assert_eq!([0; 2].map(|key| pacer.take(key, now + second)), [Ok(()), Err(second)]);
        (1..1000).for_each(|key| pacer.take(key, now + second * key).unwrap());
        assert!(pacer.rested.len() < 10);
    }
}
