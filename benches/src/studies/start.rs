//! The time from the start of an evaluator, and then of its gateway, to the first right verdict.

use std::net::{Ipv4Addr, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use postern_tests::{Admission, Authority, Client, PATIENCE, Protocol, free_port};

use crate::Bench;
use crate::engine::{Engine, mutual_tls, service};
use crate::load::quantile;
use crate::workload::{Case, Review};

const STARTS: usize = 15;
const POLL: Duration = Duration::from_micros(500);

pub fn run(bench: &Bench) -> Result<String> {
    let review = Review::read(&bench.workload, Case::Denied)?;
    let times = (0..STARTS).map(|_| once(bench, &review)).collect::<Result<Vec<_>>>()?;
    let [median, slowest] = [0.5, 1.0].map(|fraction| quantile(times.clone(), fraction));
    Ok(format!(
        "From the start to the first verdict, over {STARTS} starts: {median:.0} ms at the median, \
         and {slowest:.0} ms at most."
    ))
}

fn once(bench: &Bench, review: &Review) -> Result<f64> {
    let (authority, [grpc, https]) = (Authority::generate(), [free_port(), free_port()]);
    let (tls, identity) = (mutual_tls(&authority), authority.server());
    let command =
        |name, port: u16| service(&bench.binary, name).args(&tls).arg(format!("--listen={port}"));
    let evaluator = command("evaluator", grpc).arg("-p").arg(Engine::Split.rules(&bench.workload));
    let gateway = command("gateway", https)
        .args(["--evaluator", &format!("https://127.0.0.1:{grpc}"), "--api-path", Admission::TOKEN])
        .args(["--tls-cert", &identity.cert_file, "--tls-key", &identity.key_file]);
    let client = Client::new(&authority.pem, Protocol::Http1, None);

    let (began, mut running) = (Instant::now(), Vec::new());
    for (command, port) in [(evaluator, grpc), (gateway, https)] {
        running.push(command.start());
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
            ensure!(began.elapsed() < PATIENCE, "nothing listens on the port {port}");
            std::thread::sleep(POLL);
        }
    }
    let url = format!("https://127.0.0.1:{https}/validate/{}", Admission::TOKEN);
    let answer = client.post(&url, review.body.clone());
    let time = began.elapsed();
    review.check(answer.status, answer.text.as_bytes())?;
    Ok(time.as_secs_f64() * 1e3)
}
