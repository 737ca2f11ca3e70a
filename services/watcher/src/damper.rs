//! Slows down a write that something else keeps undoing.

use std::time::{Duration, Instant};

/// Writes in a row that wait for nothing.
const FREE_WRITES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// A write that holds for this long past its pause ends the row.
const CALM: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Damper {
    writes: u32,
    next: Option<Instant>,
}

impl Damper {
    /// How long the next write has yet to wait.
    pub(crate) fn pause(&self, now: Instant) -> Option<Duration> {
        self.next.filter(|next| *next > now).map(|next| next - now)
    }

    /// Counts a write. The pause doubles with each, up to `cap`.
    pub(crate) fn wrote(&mut self, now: Instant, cap: Duration) {
        let is_calm = self.next.is_none_or(|next| now > next + CALM);
        self.writes = if is_calm { 1 } else { self.writes.saturating_add(1) };
        let doubled = |times| FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(times)).min(cap);
        self.next =
            now.checked_add(self.writes.checked_sub(FREE_WRITES).map_or(Duration::ZERO, doubled));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_while_a_fight_lasts_and_end_with_it() {
        let (mut damper, mut now, mut pauses) = (Damper::default(), Instant::now(), Vec::new());
        for _ in 0..10 {
            damper.wrote(now, Duration::from_secs(10));
            let pause = damper.pause(now).unwrap_or_default();
            pauses.push(pause.as_secs());
            now += pause;
        }
        assert_eq!(pauses, [0, 0, 0, 0, 1, 2, 4, 8, 10, 10]);
        now += CALM * 2;
        damper.wrote(now, Duration::from_secs(10));
        assert_eq!(damper.pause(now), None);
    }
}
