//! How long to wait before trying again.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(250);

/// Doubles with each failure in a row, up to `cap`. Up to a fifth is taken off at random, so that
/// what failed together does not return together.
pub(crate) fn backoff(failures: u32, cap: Duration) -> Duration {
    let doubled = FIRST.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1)));
    doubled.min(cap).mul_f64(1.0 - fastrand::f64() / 5.0)
}
