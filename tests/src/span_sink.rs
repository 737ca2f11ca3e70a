//! An OTLP collector that counts exports, and can go away.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::{free_port, runtime};

/// It reads no span, so it costs a benchmark little.
pub struct SpanSink {
    /// Where it takes `http/protobuf`.
    pub url: String,
    is_up: watch::Sender<bool>,
    exports: Arc<AtomicU64>,
}

impl SpanSink {
    /// Listens on a free port.
    pub fn start() -> Self {
        let (port, exports) = (free_port(), Arc::<AtomicU64>::default());
        let ((is_up, mut wanted), counted) = (watch::channel(true), exports.clone());
        runtime().spawn(async move {
            while wanted.wait_for(|is_up| *is_up).await.is_ok() {
                tokio::select! {
                    _ = serve(port, counted.clone()) => return,
                    _ = wanted.wait_for(|is_up| !is_up) => {}
                }
            }
        });
        Self { url: format!("http://127.0.0.1:{port}"), is_up, exports }
    }

    /// Closes its connections, and refuses new ones.
    pub fn go_away_for(&self, time: Duration) {
        self.is_up.send_replace(false);
        std::thread::sleep(time);
        self.is_up.send_replace(true);
    }

    /// How many batches have come.
    pub fn exports(&self) -> u64 {
        self.exports.load(Ordering::Relaxed)
    }
}

async fn serve(port: u16, exports: Arc<AtomicU64>) -> std::io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let mut connections = JoinSet::new();
    loop {
        let (stream, exports) = (listener.accept().await?.0, exports.clone());
        let take = service_fn(move |request: Request<Incoming>| {
            exports.fetch_add(1, Ordering::Relaxed);
            async { request.collect().await.map(|_| Response::new(Empty::<Bytes>::new())) }
        });
        while connections.try_join_next().is_some() {}
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), take));
    }
}
