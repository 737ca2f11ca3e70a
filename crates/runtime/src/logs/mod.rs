//! Log lines on standard error.

mod queue;
mod throttle;

use std::io::IsTerminal;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

use crate::Error;
use queue::{Flush, Queue};
pub use throttle::Throttle;

/// The least severe level that is logged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs, reason = "clap would print a line of help for each")]
pub enum LogLevel {
    Error,
    #[value(alias = "warning")]
    Warn,
    #[default]
    Info,
    Debug,
    Trace,
}

/// The form of log lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs, reason = "clap would print a line of help for each")]
pub enum LogFormat {
    #[default]
    Auto,
    Json,
    Text,
}

/// Starts logging. Dropping the result writes out what is still queued.
pub(crate) fn start(service: &str, level: LogLevel, format: LogFormat) -> Result<Flush, Error> {
    let level = match level {
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Debug => LevelFilter::DEBUG,
        LogLevel::Trace => LevelFilter::TRACE,
    };
    // Below warnings, libraries log paths and bodies, and with them the token and Secrets.
    // A backend built on the SDK is named after its own crate, which is no library.
    let own = ["postern".to_owned(), service.replace('-', "_")].map(|target| (target, level));
    let filter = Targets::new().with_default(level.min(LevelFilter::WARN)).with_targets(own);
    // It logs each failed request, and its callers give the cause once.
    let filter = filter.with_target("kube_client", LevelFilter::OFF);
    let queue = Queue::start(std::io::stderr()).map_err(Error::System)?;
    let terminal = std::io::stderr().is_terminal();
    let lines = fmt::layer().with_writer(queue.clone()).with_target(false);
    let lines = if format == LogFormat::Json || (format == LogFormat::Auto && !terminal) {
        lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed()
    } else if terminal {
        // The default follows NO_COLOR.
        lines.boxed()
    } else {
        lines.with_ansi(false).boxed()
    };
    // A program that embeds a service may have set up its own logs. They stay.
    let _ = tracing_subscriber::registry().with(lines).with(filter).try_init();
    Ok(Flush(queue))
}
