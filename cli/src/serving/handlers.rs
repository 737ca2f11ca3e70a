//! The flags of watches and their deliveries.

use std::num::NonZeroUsize;
use std::time::Duration;

use postern_watcher::HandlerLimits;

use crate::values::positive_duration;

#[derive(clap::Args)]
#[command(next_help_heading = "Watches")]
pub struct HandlerFlags {
    /// How often each watch is renewed, and so how soon a silent connection is noticed
    #[arg(long, env = "POSTERN_WATCH_TIMEOUT", value_name = "DURATION", default_value = "30s")]
    #[arg(value_parser = positive_duration)]
    pub watch_timeout: Duration,

    /// The deadline of one delivery to a binding that watches, reconciles, finalizes or generates
    #[arg(long, env = "POSTERN_HANDLER_TIMEOUT", value_name = "DURATION", default_value = "5m")]
    #[arg(value_parser = positive_duration)]
    handler_timeout: Duration,

    /// How many deliveries of one capability run at a time
    #[arg(long, env = "POSTERN_HANDLER_CONCURRENCY", value_name = "N", default_value = "16")]
    handler_concurrency: NonZeroUsize,

    /// The longest wait before a failed delivery is tried again
    #[arg(long, env = "POSTERN_MAX_RETRY_DELAY", value_name = "DURATION", default_value = "1m")]
    #[arg(value_parser = positive_duration)]
    max_retry_delay: Duration,
}

impl HandlerFlags {
    pub fn limits(&self) -> HandlerLimits {
        HandlerLimits {
            timeout: self.handler_timeout,
            concurrency: self.handler_concurrency,
            max_retry_delay: self.max_retry_delay,
        }
    }
}
