//! The load generator: one thread, and a loop on each connection.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures::future::try_join_all;
use http::{Request, header};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use postern_tests::{PATIENCE, client_tls};
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::engine::Running;
use crate::usage::Family;
use crate::workload::Review;

type Connection = SendRequest<Full<Bytes>>;

/// How requests are sent.
#[derive(Clone, Copy)]
pub struct Load {
    pub connections: u16,
    pub duration: Duration,
    /// Requests a second, by the clock. Without it, each is sent when the last has its answer.
    pub rate: Option<f64>,
}

/// What one engine cost on one case.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measurement {
    pub cpu_micros_per_request: f64,
    pub requests_per_second: f64,
    pub p50_millis: f64,
    pub p99_millis: f64,
    pub peak_mebibytes: f64,
}

impl Measurement {
    /// The median of each figure.
    pub fn median(rounds: &[Self]) -> Self {
        let median = |figure: fn(&Self) -> f64| quantile(rounds.iter().map(figure).collect(), 0.5);
        Self {
            cpu_micros_per_request: median(|round| round.cpu_micros_per_request),
            requests_per_second: median(|round| round.requests_per_second),
            p50_millis: median(|round| round.p50_millis),
            p99_millis: median(|round| round.p99_millis),
            peak_mebibytes: median(|round| round.peak_mebibytes),
        }
    }
}

/// By nearest rank.
pub fn quantile(mut values: Vec<f64>, fraction: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    let rank = (values.len() as f64 * fraction).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

/// Sends `review` again and again, and fails on the first wrong answer. Handshakes are not counted.
#[tokio::main(flavor = "current_thread")]
pub async fn run(
    running: &Running,
    review: &Review,
    Load { connections, duration, rate }: Load,
) -> Result<Measurement> {
    let family = Family::of(running.processes.iter().map(postern_tests::Process::id))?;
    let request = Request::post(running.path(review.case))
        .header(header::HOST, running.address.to_string())
        .header(header::CONTENT_TYPE, "application/json")
        .body(Full::new(review.body.clone()))?;
    let tls = TlsConnector::from(Arc::new(client_tls(&running.authority.pem, None)));
    let connections = try_join_all((0..connections).map(|_| connect(running, &tls))).await?;

    let (cpu_before, start, mut peak_bytes) = (family.cpu()?, Instant::now(), 0);
    let (gap, count) = (rate.map(|rate| Duration::from_secs_f64(1.0 / rate)), connections.len());
    let loops = connections.into_iter().zip(0..).map(|(each, first)| {
        let turns = (first..).step_by(count).map(move |turn: u32| Some(start + gap? * turn));
        repeat(each, (&request, review), turns, start + duration)
    });
    let latencies = tokio::select! {
        done = tokio::time::timeout(duration + PATIENCE, try_join_all(loops)) => {
            done.context("it stopped answering")??.concat()
        }
        Err(error) = watch_memory(&family, &mut peak_bytes) => return Err(error),
    };
    let (elapsed, cpu) = (start.elapsed(), family.cpu()?.saturating_sub(cpu_before));

    let requests = latencies.len() as f64;
    Ok(Measurement {
        cpu_micros_per_request: cpu.as_secs_f64() * 1e6 / requests,
        requests_per_second: requests / elapsed.as_secs_f64(),
        p50_millis: quantile(latencies.clone(), 0.5),
        p99_millis: quantile(latencies, 0.99),
        peak_mebibytes: peak_bytes as f64 / f64::from(1 << 20),
    })
}

async fn connect(running: &Running, tls: &TlsConnector) -> Result<Connection> {
    let tcp = TcpStream::connect(running.address).await?;
    tcp.set_nodelay(true)?;
    let stream = tls.connect(ServerName::from(running.address.ip()), tcp).await?;
    let (connection, driver) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(driver);
    Ok(connection)
}

/// Gives the latency of each request, in milliseconds. One that has a turn counts from then, so
/// that a slow answer cannot hide the wait of those behind it.
async fn repeat(
    mut connection: Connection,
    (request, review): (&Request<Full<Bytes>>, &Review),
    mut turns: impl Iterator<Item = Option<Instant>>,
    deadline: Instant,
) -> Result<Vec<f64>> {
    let (mut latencies, mut last_checked) = (Vec::new(), None);
    loop {
        connection.ready().await?;
        let turn = turns.next().flatten();
        if let Some(turn) = turn {
            tokio::time::sleep_until(turn.into()).await;
        }
        let sent = turn.unwrap_or_else(Instant::now);
        let response = connection.send_request(request.clone()).await?;
        let answer = (response.status().as_u16(), response.collect().await?.to_bytes());
        let received = Instant::now();
        latencies.push((received - sent).as_secs_f64() * 1e3);
        // An answer that equals a right one is right, and this leaves the cores to the engine.
        if last_checked.as_ref() != Some(&answer) {
            review.check(answer.0, &answer.1)?;
            last_checked = Some(answer);
        }
        if received >= deadline {
            return Ok(latencies);
        }
    }
}

async fn watch_memory(family: &Family, peak_bytes: &mut u64) -> Result<Infallible> {
    loop {
        *peak_bytes = family.resident_bytes()?.max(*peak_bytes);
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
