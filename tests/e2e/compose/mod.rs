//! `docker-compose.yml`, with each service's command run as a local process.

mod jaeger;
mod project;

use std::collections::BTreeSet;
use std::process::Command;

use postern_tests::*;
use serde_json::Value;

use self::jaeger::Jaeger;
use self::project::Project;

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn one_apply_gives_one_trace_in_jaeger_across_gateway_evaluator_and_watcher() {
    run(Command::new(workspace_root().join("sdk/python/check")).arg("install"), "").exits(0);
    let project = Project::read();
    let ports: Vec<_> =
        project.services().flat_map(|(_, service)| list(&service["ports"])).collect();
    assert!(
        !ports.is_empty() && ports.iter().all(|port| port["host_ip"] == "127.0.0.1"),
        "{ports:?}"
    );

    let jaeger = Jaeger::start(project.address("jaeger"));
    project.start("setup").wait().exits(0);
    let lasting = project.services().map(|(name, _)| name);
    let lasting = lasting.filter(|name| !["setup", "register", "jaeger"].contains(name));
    let running: Vec<_> = lasting.map(|name| project.start(name)).collect();
    let all_run = || assert!(!running.iter().any(Process::has_ended), "a service has ended");
    eventually("the webhooks are registered", || {
        all_run();
        let output = project.start("register").wait();
        (output.code == 0).then_some(()).ok_or(output)
    });

    let pod = std::fs::read_to_string(workspace_root().join("examples/compose/pod.yaml")).unwrap();
    eventually("every backend answers", || {
        all_run();
        let refused =
            project.kubectl(&["apply", "--dry-run=server"], &pod.replace("1.29", "latest"));
        let tried = project.kubectl(&["apply", "--dry-run=server", "-o=json"], &pod);
        let is_ready = tried.stdout.contains("example.com/number")
            && refused.stderr.contains("the tag latest");
        is_ready.then_some(()).ok_or((refused, tried))
    });
    let created = project
        .kubectl(&["apply", "-o=json"], &pod.replace("{name: web}", "{name: shop}"))
        .exits(0);
    let created: Value = serde_json::from_str(&created.stdout).unwrap();
    assert_eq!(created["metadata"]["annotations"]["example.com/number"], "1");
    assert_eq!(created["metadata"]["labels"]["example.com/admitted"], "true");

    let wanted =
        ["apiserver", "counter", "postern-evaluator", "postern-gateway", "postern-watcher"];
    let trace = eventually("Jaeger has the whole trace", || {
        jaeger.relay();
        let traces = jaeger.traces("postern-gateway", ("postern.name", "shop"));
        let [trace] = list(&traces) else { return Err(format!("{} traces", list(&traces).len())) };
        let services = trace["processes"].as_object().unwrap().values();
        let services: BTreeSet<_> =
            services.map(|it| it["serviceName"].as_str().unwrap()).collect();
        let has = |name| list(&trace["spans"]).iter().any(|span| span["operationName"] == name);
        let is_whole = services.iter().eq(&wanted)
            && has("mutate counter/number")
            && has("validate images/pinned");
        is_whole
            .then(|| trace["traceID"].as_str().unwrap().to_owned())
            .ok_or(format!("{services:?}"))
    });
    if let Some(file) = std::env::var_os("POSTERN_SCREENSHOT") {
        jaeger.photograph(&trace, &workspace_root().join(file));
    }
}
