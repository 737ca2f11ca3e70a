//! What every Postern service needs: TLS, listeners, gRPC channels, telemetry and shutdown.

pub mod metrics;
pub mod trace;
