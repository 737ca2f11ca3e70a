//! A real Jaeger. This release has no OTLP port, so spans are relayed to its Zipkin port.

use std::cell::Cell;
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Command;

use opentelemetry_proto::tonic::trace::v1::Span;
use postern_tests::*;
use serde_json::{Map, Value, json};

use crate::gateway::collector::{Collector, attribute};

const PORTS: [(&str, u16); 9] = [
    ("admin.http.host-port", 14269),
    ("collector.grpc-server.host-port", 14250),
    ("collector.http-server.host-port", 14268),
    ("collector.zipkin.host-port", 9411),
    ("http-server.host-port", 5778),
    ("processor.jaeger-binary.server-host-port", 6832),
    ("processor.jaeger-compact.server-host-port", 6831),
    ("processor.zipkin-compact.server-host-port", 5775),
    ("query.grpc-server.host-port", 16685),
];

pub struct Jaeger {
    address: Ipv4Addr,
    collector: Collector,
    relayed: Cell<usize>,
    _process: Process,
}

impl Jaeger {
    pub fn start(address: Ipv4Addr) -> Self {
        let mut command = Command::new("jaeger-all-in-one");
        command.args(PORTS.map(|(flag, port)| format!("--{flag}={address}:{port}")));
        command.arg(format!("--query.http-server.host-port={address}:16686"));
        command.arg(format!("--reporter.grpc.host-port={address}:14250"));
        // The API server's first spans come in one batch, and would overflow the default.
        command.arg("--collector.queue-size=100000");
        // It would trace its own queries.
        let process = Process::spawn(command.env("JAEGER_DISABLED", "true"));
        let url = format!("http://{address}:16686/api/services");
        process
            .until("Jaeger is up", || Client::plain().try_get(&url).ok().filter(Response::is_ok));
        let collector = Collector::at((address, 4317).into());
        Self { address, collector, relayed: Cell::new(0), _process: process }
    }

    /// Passes on the spans that have come since the last time.
    pub fn relay(&self) {
        let spans = self.collector.spans();
        let new = spans[self.relayed.replace(spans.len())..].iter();
        let new: Vec<_> = new.map(|(service, span)| zipkin(service, span)).collect();
        let url = format!("http://{}:9411/api/v2/spans", self.address);
        let response = Client::plain().post(&url, json!(new).to_string());
        assert!(response.is_ok(), "{response:?}");
    }

    /// Asks the query API for a service's traces with this tag.
    pub fn traces(&self, service: &str, (key, value): (&str, &str)) -> Value {
        let url =
            format!("http://{}:16686/api/traces?service={service}&tag={key}:{value}", self.address);
        Client::plain().get(&url).ok()["data"].take()
    }

    /// Saves Jaeger's page of a trace, as the docs show it.
    pub fn photograph(&self, trace: &str, file: &Path) {
        let (mut chromium, profile) = (Command::new("chromium"), tempfile::tempdir().unwrap());
        chromium.args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
        ]);
        chromium.args(["--disable-background-networking", "--disable-component-update"]);
        chromium.args([
            "--hide-scrollbars",
            "--window-size=1400,900",
            "--virtual-time-budget=10000",
        ]);
        chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        chromium.arg(format!("--user-data-dir={}", profile.path().display()));
        chromium.arg(format!("--screenshot={}", file.display()));
        run(chromium.arg(format!("http://{}:16686/trace/{trace}", self.address)), "").exits(0);
    }
}

fn zipkin(service: &str, span: &Span) -> Value {
    let keys = span.attributes.iter().map(|it| &it.key);
    let tags: Map<_, _> = keys
        .filter_map(|key| Some((key.clone(), attribute(&span.attributes, key)?.into())))
        .collect();
    let mut relayed = json!({
        "traceId": hex::encode(&span.trace_id),
        "id": hex::encode(&span.span_id),
        "name": span.name,
        "timestamp": span.start_time_unix_nano / 1000,
        "duration": (span.end_time_unix_nano.saturating_sub(span.start_time_unix_nano) / 1000).max(1),
        "localEndpoint": {"serviceName": service},
        "tags": tags,
    });
    if !span.parent_span_id.is_empty() {
        relayed["parentId"] = hex::encode(&span.parent_span_id).into();
    }
    relayed
}
