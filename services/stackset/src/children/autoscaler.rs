//! A Stack's HorizontalPodAutoscaler, with metrics as kube-metrics-adapter reads them.

use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use super::{Want, Wanted, quantity, segment};
use crate::{
    api::{Autoscaler, Metric, Stack, Strings, keys},
    lifecycle::Scale,
    object::{Kind, put},
};

const TYPES: &str = "CPU, Memory, AmazonSQS, PodJSON, Ingress, RouteGroup, RequestsPerSecond, ZMON, ScalingSchedule \
                     or ClusterScalingSchedule";

pub fn generate(stack: &Stack, scale: Scale) -> Result<Want, String> {
    let wanted = !stack.forwards() && !scale.scaled_down;
    let Some(autoscaler) = stack.spec.workload.autoscaler.as_ref().filter(|_| wanted) else {
        return Ok(Want::Absent);
    };
    let mut converter = Converter { stack, weight: scale.weight, annotations: Strings::new() };
    let mut metrics = Vec::new();
    for (index, (position, metric)) in sorted(autoscaler).into_iter().enumerate() {
        let place =
            |error| format!("autoscaler.metrics[{position}] of type {} {error}", metric.r#type);
        metrics.push(converter.convert(metric, index).map_err(place)?);
    }
    let target = scale.target.unwrap_or(0).min(autoscaler.max_replicas);
    let mut spec = json!({
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": stack.name()},
        "minReplicas": autoscaler.min_replicas.unwrap_or(1).max(target),
        "maxReplicas": autoscaler.max_replicas,
        "metrics": metrics,
    });
    put(&mut spec, "/behavior", autoscaler.behavior.clone());
    Ok(Want::Present(Wanted {
        annotations: converter.annotations,
        content: spec,
        ..Default::default()
    }))
}

/// Some metrics are named by their index, which must not depend on the order in the manifest.
fn sorted(autoscaler: &Autoscaler) -> Vec<(usize, &Metric)> {
    let average =
        |metric: &Metric| metric.average.as_ref().and_then(quantity::parse).unwrap_or_default();
    let source = |metric: &Metric| {
        let hostnames = metric.requests_per_second.hostnames.join(",");
        let schedules = [&metric.cluster_scaling_schedule.name, &metric.scaling_schedule.name];
        [
            &metric.container,
            &metric.queue.name,
            &metric.endpoint.name,
            &metric.zmon.check_id,
            &hostnames,
            schedules[0],
            schedules[1],
        ]
        .map(Clone::clone)
    };
    let mut metrics: Vec<_> = autoscaler.metrics.iter().enumerate().collect();
    metrics.sort_by(|(_, a), (_, b)| {
        (a.r#type.cmp(&b.r#type))
            .then(average(a).total_cmp(&average(b)))
            .then(a.average_utilization.cmp(&b.average_utilization))
            .then_with(|| source(a).cmp(&source(b)))
    });
    metrics
}

struct Converter<'a> {
    stack: &'a Stack,
    weight: u8,
    annotations: Strings,
}

impl Converter<'_> {
    fn convert(&mut self, metric: &Metric, index: usize) -> Result<Value, String> {
        let stack = self.stack.name();
        let segment = |kind: Kind| json!({"apiVersion": kind.resource().api_version, "kind": kind.name(), "name": segment::name(self.stack)});
        let schedule = |name: &str, field| {
            let name = required(name, field)?;
            let object =
                json!({"apiVersion": keys::API_VERSION, "kind": metric.r#type, "name": name});
            Ok::<_, String>(json!({"describedObject": object, "metric": {"name": name}}))
        };
        let (kind, mut source) = match metric.r#type.as_str() {
            "CPU" | "Memory" => return utilization(metric),
            "AmazonSQS" => ("External", sqs(metric, index)?),
            "PodJSON" => ("Pods", self.pod_json(metric)?),
            "RequestsPerSecond" => ("External", self.requests_per_second(metric)?),
            "ZMON" => ("External", self.zmon(metric, index)?),
            "Ingress" => {
                let identifier = json!({"name": format!("requests-per-second,{stack}")});
                ("Object", json!({"describedObject": segment(Kind::Ingress), "metric": identifier}))
            }
            "RouteGroup" => {
                let mut source = selected("requests-per-second", json!({"backend": stack}));
                put(&mut source, "/describedObject", segment(Kind::RouteGroup));
                ("Object", source)
            }
            "ScalingSchedule" => {
                ("Object", schedule(&metric.scaling_schedule.name, "scalingSchedule.name")?)
            }
            "ClusterScalingSchedule" => (
                "Object",
                schedule(&metric.cluster_scaling_schedule.name, "clusterScalingSchedule.name")?,
            ),
            _ => return Err(format!("is not supported; use {TYPES}")),
        };
        let average = metric.average.as_ref().ok_or("needs average")?;
        if quantity::parse(average).is_none_or(|value| value <= 0.0) {
            return Err(format!("needs a positive quantity as its average, not {average}"));
        }
        put(&mut source, "/target", json!({"type": "AverageValue", "averageValue": average}));
        Ok(json!({"type": kind, kind.to_lowercase(): source}))
    }

    fn pod_json(&mut self, metric: &Metric) -> Result<Value, String> {
        let endpoint = &metric.endpoint;
        let name = required(&endpoint.name, "endpoint.name")?;
        let collector = format!("pods.{name}.json-path");
        self.configure(&collector, "json-key", required(&endpoint.key, "endpoint.key")?);
        self.configure(&collector, "path", required(&endpoint.path, "endpoint.path")?);
        let port = Some(endpoint.port).filter(|port| *port > 0).ok_or("needs endpoint.port")?;
        self.configure(&collector, "port", &port.to_string());
        Ok(json!({"metric": {"name": name}}))
    }

    fn requests_per_second(&mut self, metric: &Metric) -> Result<Value, String> {
        let name = format!("{}-rps", self.stack.name());
        let collector = format!("external.{name}.requests-per-second");
        let hostnames = metric.requests_per_second.hostnames.join(",");
        self.configure(
            &collector,
            "hostnames",
            required(&hostnames, "requestsPerSecond.hostnames")?,
        );
        self.configure(&collector, "weight", &self.weight.to_string());
        Ok(selected(&name, json!({"type": "requests-per-second"})))
    }

    fn zmon(&mut self, metric: &Metric, index: usize) -> Result<Value, String> {
        let zmon = &metric.zmon;
        let namespace = self.stack.metadata.namespace.as_deref().unwrap_or_default();
        let mut labels = json!({
            "type": "zmon",
            "check-id": required(&zmon.check_id, "zmon.checkID")?,
            "duration": if zmon.duration.is_empty() { "5m" } else { &zmon.duration },
            "stack": hex::encode(Sha1::digest(format!("{namespace}-{}", self.stack.name()))),
        });
        put(
            &mut labels,
            "/aggregators",
            Some(zmon.aggregators.join(",")).filter(|list| !list.is_empty()),
        );
        let name = format!("zmon-check-{index}");
        let collector = format!("external.{name}.zmon");
        self.configure(&collector, "key", zmon.key.as_deref().ok_or("needs zmon.key")?);
        for (tag, value) in &zmon.tags {
            self.configure(&collector, &format!("tag-{tag}"), value);
        }
        Ok(selected(&name, labels))
    }

    fn configure(&mut self, collector: &str, setting: &str, value: &str) {
        self.annotations.insert(format!("metric-config.{collector}/{setting}"), value.to_owned());
    }
}

fn utilization(metric: &Metric) -> Result<Value, String> {
    let percent = metric
        .average_utilization
        .filter(|percent| *percent > 0)
        .ok_or("needs a positive averageUtilization")?;
    let mut source = json!({
        "name": metric.r#type.to_lowercase(),
        "target": {"type": "Utilization", "averageUtilization": percent},
    });
    if metric.container.is_empty() {
        return Ok(json!({"type": "Resource", "resource": source}));
    }
    put(&mut source, "/container", metric.container.as_str());
    Ok(json!({"type": "ContainerResource", "containerResource": source}))
}

fn sqs(metric: &Metric, index: usize) -> Result<Value, String> {
    let (name, region) = (
        required(&metric.queue.name, "queue.name")?,
        required(&metric.queue.region, "queue.region")?,
    );
    Ok(selected(
        &format!("sqs-queue-len-{index}"),
        json!({"type": "sqs-queue-length", "queue-name": name, "region": region}),
    ))
}

fn selected(name: &str, labels: Value) -> Value {
    json!({"metric": {"name": name, "selector": {"matchLabels": labels}}})
}

fn required<'a>(value: &'a str, field: &str) -> Result<&'a str, String> {
    if value.is_empty() { Err(format!("needs {field}")) } else { Ok(value) }
}
