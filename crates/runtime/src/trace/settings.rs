//! Reads the standard `OTEL_*` variables that decide whether and how spans leave the process.
//!
//! The OpenTelemetry SDK reads the rest itself: headers, compression, sampler and batching.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Protocol {
    Grpc,
    HttpProtobuf,
}

#[derive(Debug, PartialEq)]
pub(super) struct Settings {
    pub protocol: Protocol,
    pub tls: bool,
    /// The collector's CA bundle, in place of the system's.
    pub certificate: Option<PathBuf>,
    pub timeout: Duration,
    /// Whether the user has named the service.
    pub named: bool,
}

impl Settings {
    /// `None` when tracing is off.
    pub(super) fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let get = |name: &str| {
            variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let otlp = |name: &str| {
            get(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
                .or_else(|| get(&format!("OTEL_EXPORTER_OTLP_{name}")))
        };
        let is_true = |value: String| value.eq_ignore_ascii_case("true");
        let exporters = get("OTEL_TRACES_EXPORTER").map_or("otlp".into(), |v| v.to_lowercase());
        if get("OTEL_SDK_DISABLED").is_some_and(is_true) || exporters == "none" {
            return Ok(None);
        }
        if !exporters.split(',').any(|exporter| exporter.trim() == "otlp") {
            return Err(format!("OTEL_TRACES_EXPORTER is {exporters:?}; use otlp or none"));
        }
        let Some(endpoint) = otlp("ENDPOINT") else { return Ok(None) };
        let protocol = match otlp("PROTOCOL").map(|name| name.to_lowercase()).as_deref() {
            None | Some("http/protobuf") => Protocol::HttpProtobuf,
            Some("grpc") => Protocol::Grpc,
            Some(other) => {
                return Err(format!("the OTLP protocol is {other:?}; use grpc or http/protobuf"));
            }
        };
        let tls = match endpoint.split_once("://") {
            Some((scheme, _)) => scheme.eq_ignore_ascii_case("https"),
            None if protocol == Protocol::Grpc => !otlp("INSECURE").is_some_and(is_true),
            None => return Err("the OTLP endpoint must begin with http:// or https://".into()),
        };
        let timeout = otlp("TIMEOUT").and_then(|millis| millis.parse().ok()).unwrap_or(10_000);
        let named = get("OTEL_SERVICE_NAME").is_some()
            || get("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|attributes| {
                let mut pairs = attributes.split(',').filter_map(|pair| pair.split_once('='));
                pairs.any(|(key, _)| key.trim() == "service.name")
            });
        let certificate = otlp("CERTIFICATE").map(PathBuf::from);
        Ok(Some(Self {
            protocol,
            tls,
            certificate,
            timeout: Duration::from_millis(timeout),
            named,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENDPOINT: (&str, &str) = ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:4318");

    fn read(variables: &[(&str, &str)]) -> Result<Option<Settings>, String> {
        Settings::read(|name| variables.iter().find(|v| v.0 == name).map(|v| v.1.to_owned()))
    }

    #[test]
    fn tracing_needs_an_endpoint_and_can_be_switched_off() {
        assert!(read(&[ENDPOINT]).unwrap().is_some());
        assert_eq!(read(&[]), Ok(None));
        assert_eq!(read(&[(ENDPOINT.0, "")]), Ok(None));
        assert_eq!(read(&[ENDPOINT, ("OTEL_SDK_DISABLED", "TRUE")]), Ok(None));
        assert_eq!(read(&[ENDPOINT, ("OTEL_TRACES_EXPORTER", "none")]), Ok(None));
    }

    #[test]
    fn the_traces_form_wins() {
        let general = ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json");
        let traces = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc");
        assert_eq!(read(&[ENDPOINT, general, traces]).unwrap().unwrap().protocol, Protocol::Grpc);
        assert!(read(&[ENDPOINT, general]).unwrap_err().contains("http/json"));
    }
}
