use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use serde_json::json;

use super::{capability, harness, pod};
use crate::testing::Harness;
use crate::{Backend, Capability, Handled, Next, ObjectKey, Operation, Schedule, Verdict};

#[tokio::test]
async fn one_filter_serves_watch_reconcile_and_finalize() {
    let harness = harness(|it| {
        it.when::<Pod>()
            .in_namespace("a")
            .watch(async |event| Ok(event.store().set("last", event.operation().as_str()).await?))
            .reconcile(async |_| Ok(Next::AgainAfter(Duration::ZERO)))
            .finalize(async |event| event.client().await.map(|_| Next::Done))
            .finalizer("example.com/cleanup");
    })
    .await;
    let created = harness.deliver(Operation::Create, &pod("a")).await.unwrap();
    let again = Handled::done(Some(Duration::from_millis(1)));
    assert_eq!(
        (&created["test/watch-pod"], &created["test/reconcile-pod"]),
        (&Handled::DONE, &again)
    );
    let deleted = harness.deliver(Operation::Delete, &pod("a")).await.unwrap();
    assert_eq!(deleted.keys().collect::<Vec<_>>(), ["test/watch-pod"]);
    assert_eq!(harness.store("test").get("last").await.unwrap().unwrap(), "DELETE");
    assert!(harness.deliver(Operation::Create, &pod("b")).await.unwrap().is_empty());

    let finalized = &harness.finalize(&pod("a")).await.unwrap()["test/finalize-pod"];
    assert!(matches!(finalized, Handled::Failed(cause) if cause.contains("has no cluster")));
}

#[tokio::test]
async fn on_ready_comes_first_and_runs_are_counted() {
    let harness = harness(|it| {
        it.on_ready(async |context| Ok(context.store().set("sum", "10").await?));
        it.schedule(Schedule::cron("nightly", "0 3 * * *"), async |run| {
            run.store().increment("sum", run.number().try_into()?).await?;
            Ok(())
        });
    })
    .await;
    for _ in 0..2 {
        assert_eq!(harness.run_schedule("test/nightly").await, Handled::DONE);
    }
    assert_eq!(harness.store("test").get("sum").await.unwrap().unwrap(), "13");
    assert!(matches!(harness.run_schedule("test/daily").await, Handled::Failed(_)));

    let failing = capability(|it| it.on_ready(async |_| Err("no licence".into())));
    assert!(Harness::new(failing).await.err().unwrap().to_string().ends_with("no licence"));
}

#[tokio::test]
async fn only_the_kinds_that_were_asked_for_can_be_read() {
    let reading = capability(|it| {
        it.when::<Pod>().validate(async |request| {
            let one = request.read::<ConfigMap>(request.namespace(), "limits").await?.is_some();
            let here = request.read_all::<ConfigMap>(request.namespace()).await?.len();
            let all = request.read_all::<ConfigMap>(None).await?.len();
            let refused = request.read_all::<Pod>(None).await.unwrap_err();
            Ok(Verdict::deny(format!("{one} {here} {all} {refused}")))
        });
    });
    let harness = Harness::new(reading.reads::<ConfigMap>()).await.unwrap();
    for (namespace, name) in [("a", "limits"), ("b", "limits"), ("b", "other"), ("c", "other")] {
        let object = json!({"metadata": {"namespace": namespace, "name": name}});
        harness.insert(&serde_json::from_value::<ConfigMap>(object).unwrap()).unwrap();
    }
    let message = harness.create(&pod("b")).await.unwrap().message;
    assert!(message.contains("true 2 4 call `reads::<Pod>()`"), "{message}");
}

#[tokio::test]
async fn a_related_object_enqueues_what_it_named_before_and_now() {
    let harness = harness(|it| {
        it.when::<Pod>().reconcile(async |_| Ok(Next::Done)).named("pods").watches::<ConfigMap>(
            async |event| {
                let names = event.object().data.iter().flatten().map(|(name, _)| name);
                Ok(names.map(|name| ObjectKey::new(Some("a"), name)).collect())
            },
        );
    })
    .await;
    let map = |data| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {}, "data": data});
    let enqueued = || -> Vec<_> {
        let all = harness.writes().enqueued.into_iter();
        all.map(|it| format!("{} {}/{}", it.binding, it.namespace, it.name)).collect()
    };
    let (old, new) = (map(json!({"x": "", "y": ""})), map(json!({"y": "", "z": ""})));
    harness.deliver_update(&old, &new).await.unwrap();
    assert_eq!(enqueued(), ["test/pods a/x", "test/pods a/y", "test/pods a/z"]);
    harness.deliver(Operation::Delete, &old).await.unwrap();
    assert_eq!(enqueued(), ["test/pods a/x", "test/pods a/y"]);
    harness.deliver_update(&map(json!(1)), &new).await.unwrap();
    assert_eq!(enqueued(), ["test/pods a/y", "test/pods a/z"]);
}

#[tokio::test]
async fn children_come_back_typed_with_their_status_and_the_old_object_is_at_hand() {
    let harness = harness(|it| {
        it.when::<Pod>()
            .reconcile(async |event| {
                let mut child = Deployment::default();
                child.metadata.name = event.old_object()?.and_then(|old| old.metadata.name);
                let (_, child) = event.apply_children((None::<ConfigMap>, child)).await?;
                event.update_status(child.status).await?;
                Ok(Next::Done)
            })
            .owns::<Deployment>()
            .writes_status();
    })
    .await;
    let mut owner = pod("a");
    owner["metadata"]["uid"] = "1".into();
    harness.given(
        &json!({"apiVersion": "apps/v1", "kind": "Deployment", "status": {"replicas": 2},
        "metadata": {"name": "web", "namespace": "a",
            "ownerReferences": [{"uid": "1", "controller": true}]}}),
    );
    harness.deliver_update(&pod("a"), &owner).await.unwrap();
    assert_eq!(harness.writes().status, Some(json!({"replicas": 2})));
}

#[tokio::test]
async fn a_typed_status_undoes_no_condition() {
    let other = json!({"type": "Other", "status": "True"});
    let mut owner = pod("a");
    owner["status"] = json!({"conditions": [other]});
    let written = async |conditions: serde_json::Value| {
        let harness = harness(move |it| {
            it.when::<Pod>()
                .reconcile(async move |event| {
                    event.set_condition("Ready", true, "Up", "").await?;
                    event.update_status(json!({"phase": "Up", "conditions": conditions})).await?;
                    Ok(Next::Done)
                })
                .writes_status();
        })
        .await;
        harness.deliver(Operation::Create, &owner).await.unwrap();
        let status = harness.writes().status.unwrap();
        assert_eq!(status["phase"], "Up");
        let all = status["conditions"].as_array().into_iter().flatten();
        all.map(|it| it["type"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    for unchanged in [json!(null), json!([]), json!([other])] {
        assert_eq!(written(unchanged).await, ["Other", "Ready"]);
    }
    assert_eq!(written(json!([{"type": "New", "status": "True"}])).await, ["New"]);
}

#[test]
fn only_a_kind_that_it_defines_is_installed() {
    let definition = |kind: &str| {
        let spec = json!({"group": "a.b", "scope": "Cluster", "versions": [{"name": "v1", "served": true}],
            "names": {"kind": kind, "plural": kind.to_lowercase()}});
        serde_json::from_value(json!({"spec": spec})).unwrap()
    };
    let mut both = Capability::new("a").defines(definition("Own")).with_crd(definition("Other"));
    both.when_kind("Own").watch(async |_| Ok(()));
    both.when_kind("Other").watch(async |_| Ok(()));
    let description = Backend::from(both).compile("").ok().unwrap().description;
    assert!(
        matches!(&description.definitions[..], [only] if only.windows(3).any(|it| it == b"Own"))
    );
    assert!(description.strict && description.field_manager == "backend");
}
