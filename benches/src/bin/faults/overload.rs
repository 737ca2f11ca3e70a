//! Sends one gateway ten times what its limits let in at once.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bytes::Bytes;
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use http::{Request, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use postern_tests::{Client, client_tls, runtime};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::judgement::{Answer, Pod};
use crate::levels::Level;
use crate::load::{self, TIMEOUT};
use crate::system::{MOST_BYTES_IN_FLIGHT, MOST_REQUESTS, MOST_REVIEW_BYTES, Part, System};

const GATEWAY: Part = Part::Gateway(0);
const TIMES: usize = 10;
/// The excess must not wait for room, which a slow request holds for 9 s. An unoptimised build needs
/// seconds just to read a thousand requests.
const AT_ONCE: Duration = Duration::from_secs(if cfg!(debug_assertions) { 7 } else { 1 });
/// The reviews in flight with their copies, and the buffers of a thousand connections.
const MOST_MEBIBYTES: u64 = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overload {
    /// Ordinary requests.
    Many,
    /// Requests whose bodies never end.
    Slow,
    /// Requests of the greatest size.
    Huge,
}

impl Overload {
    pub const ALL: [Self; 3] = [Self::Many, Self::Slow, Self::Huge];

    pub fn run(self, system: &System) -> Result<()> {
        let pod = Pod { is_forbidden: true, asks_python: false };
        let (capacity, padding) = match self {
            Self::Many | Self::Slow => (MOST_REQUESTS, 8 << 10),
            Self::Huge => (MOST_BYTES_IN_FLIGHT / MOST_REVIEW_BYTES, MOST_REVIEW_BYTES - 1024),
        };
        let body = Bytes::from(load::review(pod, &"a".repeat(padding)).to_string());
        let tls = client_tls(&system.certificates.bundle(), None);
        let (tls, address) =
            (TlsConnector::from(std::sync::Arc::new(tls)), system.address(GATEWAY));
        let (path, limit) = (load::path(), body.len());
        let sent = if self == Self::Slow { body.slice(..limit / 2) } else { body };

        let storm = runtime().spawn(async move {
            let mut connections = Vec::new();
            for _ in 0..TIMES * capacity {
                let stream = tls.connect(address.ip().into(), TcpStream::connect(address).await?);
                let (connection, driver) = http1::handshake(TokioIo::new(stream.await?)).await?;
                tokio::spawn(driver);
                connections.push(connection);
            }
            try_join_all(connections.into_iter().map(|mut connection| {
                let frames = stream::iter([Ok::<_, Infallible>(Frame::data(sent.clone()))]);
                let request = (Request::post(&path).header(header::CONTENT_LENGTH, limit))
                    .body(StreamBody::new(frames.chain(stream::pending())));
                async move {
                    let began = Instant::now();
                    let response = connection.send_request(request?).await?;
                    let (status, body) = (response.status().as_u16(), response.collect().await?);
                    anyhow::Ok((Answer::of(status, &body.to_bytes()), began.elapsed()))
                }
            }))
            .await
        });
        while !storm.is_finished() {
            probe(system)?;
            std::thread::sleep(Duration::from_millis(100));
        }
        self.check(&runtime().block_on(storm)??, capacity)?;
        let peak = Level::read(system, GATEWAY)?.peak_mebibytes;
        ensure!(peak <= MOST_MEBIBYTES, "the gateway's memory reached {peak} MiB");
        Ok(())
    }

    fn check(self, answers: &[(Answer, Duration)], capacity: usize) -> Result<()> {
        let mut shed = 0;
        for (answer, time) in answers {
            let is_shed = matches!(answer, Answer::Failed(text) if text.contains("overloaded"));
            ensure!(matches!(answer, Answer::Denied | Answer::Failed(_)), "one got {answer:?}");
            ensure!(*time < if is_shed { AT_ONCE } else { TIMEOUT }, "{answer:?} took {time:?}");
            shed += usize::from(is_shed);
        }
        // Other requests may end soon enough to make room for all.
        let least = if self == Self::Slow { answers.len() - capacity } else { 0 };
        ensure!(shed >= least, "only {shed} of {} requests were turned away", answers.len());
        Ok(())
    }
}

/// As the kubelet does, with its default timeout.
fn probe(system: &System) -> Result<()> {
    let began = Instant::now();
    let answer = Client::plain().try_get(&system.admin_url(GATEWAY, "readyz"))?;
    let time = began.elapsed();
    ensure!(answer.is_ok() && time < Duration::from_secs(1), "a probe got {answer:?} in {time:?}");
    Ok(())
}
