//! W3C trace context, spans, and their export by OTLP.

mod context;
mod span;

pub use context::TraceContext;
pub use opentelemetry::trace::SpanKind;
pub use span::Span;
