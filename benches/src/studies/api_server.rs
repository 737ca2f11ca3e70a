//! What each way of validating adds to the creation of a Pod, on one real API server.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use postern_tests::{ControlPlane, Options, Webhook, eventually};
use serde_json::{Value, json};

use crate::Bench;
use crate::engine::Engine;
use crate::load::quantile;
use crate::workload::{Case, Review};

const WARM_UP: usize = 200;
const CREATIONS: usize = 400;

pub fn run(bench: &Bench) -> Result<String> {
    let plane = ControlPlane::start(Options::default());
    let ways = ["none", "built-in", "pepr", "split"].map(|name| (name, plane.namespace(name)));
    let [_, (_, built_in), (_, pepr), (_, split)] = &ways;
    install_policies(bench, &plane, built_in)?;
    let servers = [(bench.start(Engine::Pepr), pepr), (bench.start(Engine::Split), split)];
    let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]);
    let _registration = plane.register(servers.iter().map(|(server, namespace)| {
        Webhook::validating(&server.url(Case::Allowed), &server.authority.pem, namespace)
            .with("rules", rules.clone())
    }));

    let [allowed, denied] =
        [Case::Allowed, Case::Denied].map(|case| Review::read(&bench.workload, case));
    let (allowed, denied) = (allowed?.pod(), denied?.pod());
    for (name, namespace) in &ways[1..] {
        eventually(&format!("{name} refuses the bad Pod"), || {
            let answer = plane.dry_run(&placed(&denied, namespace, 0));
            answer.text.contains("denied").then_some(()).ok_or(answer)
        });
    }
    let mut times = ways.each_ref().map(|_| Vec::new());
    let (mut order, mut random) = ([0, 1, 2, 3], fastrand::Rng::with_seed(1));
    for number in 0..WARM_UP + CREATIONS {
        // What follows a creation in the background slows whichever comes next.
        random.shuffle(&mut order);
        for way in order {
            let pod = placed(&allowed, &ways[way].1, number);
            let (path, began) =
                (format!("/api/v1/namespaces/{}/pods", ways[way].1), Instant::now());
            let answer = plane.post(&path, &pod);
            times[way].extend((number >= WARM_UP).then(|| began.elapsed().as_secs_f64() * 1e3));
            ensure!(answer.is_ok(), "{}: {}", ways[way].0, answer.text);
        }
    }
    let medians = times.map(|times| quantile(times, 0.5));
    let rows = ways.iter().zip(medians).map(|((name, _), median)| {
        format!("\n| {name} | {median:.2} | {:.2} |", median - medians[0])
    });
    Ok(format!("| Validation | Median ms | Added ms |\n|---|--:|--:|{}", rows.collect::<String>()))
}

/// The workload's policies, bound to one namespace.
fn install_policies(bench: &Bench, plane: &ControlPlane, namespace: &str) -> Result<()> {
    let file = Engine::SplitVap.rules(&bench.workload);
    let apply = ["apply", "-o=json", "-f", "-"];
    let applied: Value =
        serde_json::from_str(&plane.kubectl(&apply, std::fs::read(file)?).exits(0).stdout)?;
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
    let items = applied["items"].as_array().context("vap.yaml has no policies")?;
    for binding in items.iter().filter(|it| it["kind"] == "ValidatingAdmissionPolicyBinding") {
        let patch = json!({"spec": {"matchResources": {"namespaceSelector": selector}}});
        plane.patch(&plane.path_of(binding), &patch).ok();
    }
    Ok(())
}

/// The workload's Pod as a client would send it.
fn placed(pod: &Value, namespace: &str, number: usize) -> Value {
    let Value::Object(kept) = &pod["metadata"] else { return Value::Null };
    let metadata = json!({"name": format!("pod-{number}"), "namespace": namespace,
        "labels": kept.get("labels"), "annotations": kept.get("annotations")});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod["spec"]})
}
