//! Probes and metrics.

use std::net::SocketAddr;

use axum::Router;
use axum::routing::get;
use http::StatusCode;
use http::header::CONTENT_TYPE;

use crate::{Error, Lifecycle, Listener, background, metrics};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The routes `GET /healthz` and `GET /readyz`.
pub fn probes(lifecycle: &Lifecycle) -> Router {
    let lifecycle = lifecycle.clone();
    let ready = move || {
        std::future::ready(if lifecycle.is_ready() {
            (StatusCode::OK, "ok\n")
        } else if lifecycle.is_stopping() {
            (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
        })
    };
    Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready))
}

/// Serves the usual probes and metrics.
pub(crate) fn start(address: SocketAddr, lifecycle: &Lifecycle) -> Result<(), Error> {
    let routes = probes(lifecycle)
        .route("/metrics", get(async || ([(CONTENT_TYPE, OPEN_METRICS)], metrics::scrape().await)));
    serve_admin(address, routes)
}

/// Serves a service's probes and metrics from a thread of their own, so that it answers when busy.
pub fn serve_admin(address: SocketAddr, routes: Router) -> Result<(), Error> {
    let runtime = background::runtime("admin")?;
    let _entered = runtime.enter();
    // Under a lifecycle that never ends, it answers throughout the drain.
    Listener::bind("admin", address)?.serve(routes, &Lifecycle::default());
    Ok(())
}
