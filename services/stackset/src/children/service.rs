//! A Stack's Service.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};

use super::{Family, Want, Wanted};
use crate::object::{at, items, put};

pub fn generate(family: Family) -> Result<Want, String> {
    let workload = &family.stack.spec.workload;
    let mut ports = workload.service.ports.clone();
    if ports.is_empty() {
        ports = container_ports(&workload.pod_template.spec);
    }
    for port in &mut ports {
        if at(port, "/protocol").as_str().is_none_or(str::is_empty) {
            put(port, "/protocol", "TCP");
        }
        // Upstream writes an absent target port into a Stack as 0.
        if at(port, "/targetPort") == 0 {
            put(port, "/targetPort", Value::Null);
        }
    }
    if let Some(backend) = family.backend_port() {
        let field = if matches!(backend, IntOrString::Int(_)) { "/port" } else { "/name" };
        let backend = json!(backend);
        if !ports.iter().any(|port| *at(port, field) == backend) {
            return Err(format!(
                "no service ports matching backendPort {backend}; add it to service.ports or a container"
            ));
        }
    }
    // The API server refuses a Service without ports, and a worker needs none.
    if ports.is_empty() {
        return Ok(Want::Absent);
    }
    Ok(Want::Present(Wanted {
        annotations: workload.service.metadata.annotations.clone(),
        content: json!({"type": "ClusterIP", "selector": family.selector(), "ports": ports}),
        ..Default::default()
    }))
}

fn container_ports(pod: &Value) -> Vec<Value> {
    let mut ports = Vec::new();
    for (container_index, container) in items(at(pod, "/containers")).iter().enumerate() {
        for (port_index, port) in items(at(container, "/ports")).iter().enumerate() {
            let name = at(port, "/name").as_str().filter(|name| !name.is_empty());
            ports.push(json!({
                "name": name.map_or_else(|| format!("port-{container_index}-{port_index}"), Into::into),
                "protocol": at(port, "/protocol"),
                "port": at(port, "/containerPort"),
                "targetPort": at(port, "/containerPort"),
            }));
        }
    }
    ports
}
