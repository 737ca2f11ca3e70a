//! Bounds the requests under way, in number and in bytes. The excess is refused, never queued.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Guard;
use crate::call::Call;
use crate::refusal::Refusal;

/// Reviews up to this size are bounded by their number alone, so that a few huge ones cannot
/// crowd out the cluster's ordinary traffic.
const SMALL_REVIEW: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Concurrency(Arc<Capacity>);

struct Capacity {
    requests: AtomicUsize,
    bytes: AtomicUsize,
    max_requests: usize,
    max_bytes: usize,
}

impl Concurrency {
    pub(crate) fn new(max_requests: usize, max_bytes: usize) -> Self {
        Self(Arc::new(Capacity { requests: 0.into(), bytes: 0.into(), max_requests, max_bytes }))
    }

    fn acquire(&self, bytes: usize) -> Result<Permit, Refusal> {
        if !take(&self.0.requests, 1, self.0.max_requests) {
            return Err(Refusal::TooManyRequests(self.0.max_requests));
        }
        let mut permit = Permit { capacity: self.0.clone(), bytes: 0 };
        permit.grow_to(bytes).map(|()| permit)
    }
}

impl Guard for Concurrency {
    fn check(&self, call: &mut Call) -> Result<(), Refusal> {
        call.permit = Some(self.acquire(call.body.declared_length())?);
        Ok(())
    }
}

/// One request's share, which it gives back when dropped.
pub(crate) struct Permit {
    capacity: Arc<Capacity>,
    bytes: usize,
}

impl Permit {
    /// Makes room for a review of this size.
    pub(crate) fn grow_to(&mut self, bytes: usize) -> Result<(), Refusal> {
        if bytes > self.bytes.max(SMALL_REVIEW) {
            if !take(&self.capacity.bytes, bytes - self.bytes, self.capacity.max_bytes) {
                return Err(Refusal::TooManyBytes(self.capacity.max_bytes));
            }
            self.bytes = bytes;
        }
        Ok(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.capacity.requests.fetch_sub(1, Relaxed);
        self.capacity.bytes.fetch_sub(self.bytes, Relaxed);
    }
}

fn take(used: &AtomicUsize, amount: usize, limit: usize) -> bool {
    let add = |used: usize| used.checked_add(amount).filter(|&sum| sum <= limit);
    used.fetch_update(Relaxed, Relaxed, add).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_reviews_leave_room_for_small_ones_and_everything_is_given_back() {
        let limit = Concurrency::new(3, 1 << 20);
        let large = limit.acquire(1 << 20).unwrap();
        assert!(matches!(limit.acquire(1 << 19), Err(Refusal::TooManyBytes(_))));
        let mut small = [limit.acquire(100).unwrap(), limit.acquire(0).unwrap()];
        assert!(matches!(limit.acquire(100), Err(Refusal::TooManyRequests(3))));
        assert!(small[0].grow_to(1 << 19).is_err());
        drop(large);
        assert!(small[0].grow_to(1 << 19).is_ok());
        drop(small);
        assert_eq!((limit.0.requests.load(Relaxed), limit.0.bytes.load(Relaxed)), (0, 0));
    }
}
