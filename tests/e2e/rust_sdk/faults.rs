//! Callbacks that hang, spin, fail, or know only part of their object.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use base64::prelude::*;
use k8s_openapi::api::core::v1::{Container, Pod, Secret};
use postern_sdk::{Capability, OnError, Verdict};
use postern_tests::*;
use serde_json::{Value, json};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::{InProcess, describe, gateway};

const PAST_A_DOUBLE: u64 = (1 << 53) + 1;

fn serve(bind: impl FnOnce(&mut Capability)) -> (InProcess, Admission) {
    let mut capability = Capability::new("code");
    bind(&mut capability);
    let backend = InProcess::start(capability.into(), &[]);
    let gateway = gateway(&backend.url);
    (backend, gateway)
}

fn pod(namespace: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": namespace},
        "spec": {"containers": [{"name": "app", "image": "app:1"}]}})
}

/// The answer to a Pod's creation, and the Pod with its patch applied.
fn ask(gateway: &Admission, phase: &str, seconds: u32, mut pod: Value) -> (Value, Value) {
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": "CREATE", "object": pod,
        "kind": {"version": "v1", "kind": "Pod"}, "resource": {"version": "v1", "resource": "pods"}}});
    let url = format!("{}?timeout={seconds}s", gateway.url(phase));
    let answer = gateway.client.post(&url, review.to_string()).ok()["response"].take();
    if let Some(patch) = answer["patch"].as_str() {
        let patch = BASE64_STANDARD.decode(patch).unwrap();
        json_patch::patch(&mut pod, &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap())
            .unwrap();
    }
    (answer, pod)
}

#[track_caller]
fn assert_says(text: &Value, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.to_string().contains(part)), "{parts:?} in {text}");
}

#[test]
fn a_callback_that_hangs_times_out_alone() {
    let (_backend, gateway) = serve(|code| {
        code.when::<Pod>()
            .mutate(async |_| pending().await)
            .named("stuck")
            .on_error(OnError::Ignore)
            .mutate(async |request| {
                request.set_label("later", "ran");
                Ok(())
            })
            .validate(async |_| pending().await)
            .named("stuck")
            .on_error(OnError::Ignore)
            .validate(async |_| Ok(Verdict::deny("judged all the same")));
    });
    std::thread::scope(|scope| {
        let validation = scope.spawn(|| ask(&gateway, "validate", 6, pod("a")).0);
        let (answer, mutated) = ask(&gateway, "mutate", 6, pod("a"));
        assert_eq!(mutated["metadata"]["labels"]["later"], "ran", "{answer}");
        assert_says(&answer["warnings"], &["code/stuck", "timed out"]);
        let answer = validation.join().unwrap();
        assert_says(&answer["status"]["message"], &["judged all the same"]);
        assert_says(&answer["warnings"], &["code/stuck", "timed out"]);
    });
}

#[test]
fn callbacks_that_spin_or_block_starve_nothing() {
    const BLOCKED: usize = 12;
    let (entered, released) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    let (entries, release) = (entered.clone(), released.clone());
    let (backend, gateway) = serve(|code| {
        code.when::<Pod>().in_namespace("busy").validate(async move |_| {
            let (spins, start) = (entries.fetch_add(1, Relaxed) == 0, Instant::now());
            while !release.load(Relaxed) && start.elapsed() < PATIENCE {
                if !spins {
                    std::thread::sleep(Duration::from_millis(20));
                }
            }
            Ok(Verdict::approve())
        });
        code.when::<Pod>().in_namespace("calm").validate(async |_| Ok(Verdict::deny("served")));
    });
    std::thread::scope(|scope| {
        for _ in 0..BLOCKED {
            scope.spawn(|| ask(&gateway, "validate", 30, pod("busy")));
        }
        eventually("all are running", || entered.load(Relaxed) == BLOCKED);
        let endpoint = tonic::transport::Endpoint::try_from(backend.url.clone()).unwrap();
        let health = block_on(async move {
            let channel = endpoint.timeout(Duration::from_secs(30)).connect().await.unwrap();
            HealthClient::new(channel).check(HealthCheckRequest::default()).await
        });
        let (described, other) =
            (describe(&backend.url), ask(&gateway, "validate", 30, pod("calm")));
        released.store(true, Relaxed);
        assert_eq!(health.unwrap().get_ref().status(), ServingStatus::Serving);
        assert_eq!(described.capabilities[0].name, "code");
        assert_says(&other.0["status"]["message"], &["served"]);
    });
}

#[test]
fn an_error_names_its_binding_and_allows_only_if_told_to() {
    let (_backend, gateway) = serve(|code| {
        let strict = code.when::<Pod>().in_namespace("strict");
        strict
            .validate(async |_| Err(std::io::Error::other("no quota server").into()))
            .named("quota");
        let lax = code.when::<Pod>().validate(async |_| panic!("out of ideas"));
        lax.named("ideas").on_error(OnError::Ignore);
    });
    let (refused, _) = ask(&gateway, "validate", 30, pod("strict"));
    assert_eq!(refused["allowed"], false);
    assert_says(&refused["status"]["message"], &["code/quota", "no quota server"]);
    let (allowed, _) = ask(&gateway, "validate", 30, pod("lax"));
    assert_eq!(allowed["allowed"], true);
    assert_says(&allowed["warnings"], &["code/ideas", "panicked: out of ideas"]);
}

#[test]
fn a_typed_mutation_changes_only_what_it_touches() {
    let (_backend, gateway) = serve(|code| {
        code.when::<Pod>().mutate(async |request| {
            let containers = &mut request.object_mut().spec.get_or_insert_default().containers;
            if containers[0].name != "proxy" {
                let image = Some("proxy:1".to_owned());
                containers[0].tty = Some(true);
                containers
                    .insert(0, Container { name: "proxy".into(), image, ..Default::default() });
            }
            Ok(())
        });
        code.when::<Secret>().mutate(async |request| {
            let data = request.object_mut().data.get_or_insert_default();
            data.insert("copy".into(), data["binary"].clone());
            Ok(())
        });
    });
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("fidelity");
    let _webhooks = plane.register(gateway.webhooks(&namespace));

    let secret = json!({"apiVersion": "v1", "kind": "Secret",
        "metadata": {"name": "keys", "namespace": namespace},
        "data": {"binary": "AP/+gA==", "empty": ""}});
    let data = json!({"binary": "AP/+gA==", "copy": "AP/+gA==", "empty": ""});
    assert_eq!(plane.create(&secret).ok()["data"], data);

    let mut sent = pod(&namespace);
    sent["spec"]["terminationGracePeriodSeconds"] = PAST_A_DOUBLE.into();
    let stored = plane.dry_run(&sent).ok()["spec"].take();
    assert_eq!(stored["terminationGracePeriodSeconds"], PAST_A_DOUBLE);
    assert_eq!(
        (&stored["containers"][1]["tty"], &stored["containers"][0]["name"]),
        (&json!(true), &json!("proxy"))
    );

    // The API server would prune a field of a later release, so this goes to the gateway itself.
    sent["spec"]["containers"][0]["ofALaterRelease"] = PAST_A_DOUBLE.into();
    let (_, mutated) = ask(&gateway, "mutate", 30, sent.clone());
    sent["spec"]["containers"][0]["tty"] = true.into();
    let app = sent["spec"]["containers"][0].take();
    sent["spec"]["containers"] = json!([{"name": "proxy", "image": "proxy:1"}, app]);
    assert_eq!(mutated, sent);
}
