//! Works out when a request must have been answered.

use std::sync::Arc;
use std::time::Duration;

use postern_pipeline::Pipeline;

use super::Guard;
use crate::call::Call;
use crate::refusal::Refusal;

/// The API server never waits longer for a webhook.
const LONGEST: Duration = Duration::from_secs(30);

/// Sets the deadline that reading the body and the pipeline both keep.
#[derive(Clone)]
pub(crate) struct Deadline {
    pub pipeline: Arc<Pipeline>,
    pub margin: Duration,
}

impl Guard for Deadline {
    fn check(&self, call: &mut Call) -> Result<(), Refusal> {
        let timeout = call.uri.query().and_then(requested);
        call.deadline += budget(timeout.unwrap_or_else(|| self.pipeline.timeout()), self.margin);
        Ok(())
    }
}

/// The `timeout` parameter, a Go duration.
fn requested(query: &str) -> Option<Duration> {
    let text = query.split('&').find_map(|pair| pair.strip_prefix("timeout="))?;
    humantime::parse_duration(text).ok().filter(|timeout| !timeout.is_zero())
}

/// The API server rounds the time left up to a whole second, so up to a second of it is not there.
fn budget(timeout: Duration, margin: Duration) -> Duration {
    let timeout = timeout.min(LONGEST);
    timeout - margin.min(timeout / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_takes_at_most_half() {
        let millis = |query| {
            requested(query).map(|time| budget(time, Duration::from_millis(1100)).as_millis())
        };
        assert_eq!(millis("timeout=10s"), Some(8900));
        assert_eq!(millis("a=b&timeout=1s"), Some(500));
        assert_eq!(millis("timeout=1.5s"), Some(750));
        assert_eq!(millis("timeout=300ms"), Some(150));
        assert_eq!(millis("timeout=1m0s"), Some(28_900));
        assert_eq!(millis("timeout=9999999999999h"), Some(28_900));
        for query in ["", "timeout=", "timeout=0s", "timeout=-1s", "timeout=99999999999999999999h"]
        {
            assert_eq!(millis(query), None, "{query}");
        }
    }
}
