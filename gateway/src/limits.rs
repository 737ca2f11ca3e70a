//! What the gateway will take on.

use std::time::Duration;

/// Bounds on requests, alone and together.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of a review. A larger one gets 413.
    pub review_bytes: usize,
    /// Levels of nesting in a review's objects. A deeper one gets 400.
    pub nesting: usize,
    /// Requests under way. One more gets the failure policy's answer.
    pub concurrent_requests: usize,
    /// The size of all large reviews under way. One more gets the failure policy's answer.
    pub bytes_in_flight: usize,
    /// How long before a request's timeout it is answered, up to half of that timeout.
    pub deadline_margin: Duration,
}
