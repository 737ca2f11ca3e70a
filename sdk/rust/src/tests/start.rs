use std::time::Duration;

use k8s_openapi::api::core::v1::{Node, Pod, Service};
use postern_core::Action;

use super::capability;
use crate::testing::Harness;
use crate::{Backend, Capability, Next, Queue, Request, Result, Schedule, Verdict};

async fn approve<K>(_: &Request<K>) -> Result<Verdict> {
    Ok(Verdict::approve())
}

#[test]
fn what_cannot_be_described_is_named_at_the_start() {
    let mut shop = Capability::new("shop");
    shop.when::<Pod>().with_name_regex("(").validate(approve).named("regex");
    shop.when::<Pod>().is_connected().validate(approve).named("unreachable");
    shop.when_kind("Deploymnet").validate(approve).named("typo");
    shop.schedule(Schedule::every("fast", Duration::from_millis(1500)), async |_| Ok(()));
    let backend = Backend::from(shop).timeout(Duration::ZERO);
    let faults = backend.compile("").err().unwrap().to_string();
    let expected = [
        ("the backend", "from 1 to 30"),
        ("shop/regex", "bad regular expression"),
        ("shop/unreachable", "can never match"),
        ("shop/typo", "did you mean `Deployment`"),
        ("shop/fast", "whole seconds"),
    ];
    assert_eq!(faults.lines().count(), expected.len(), "{faults}");
    for (line, (place, what)) in faults.lines().zip(expected) {
        assert!(line.contains(place) && line.contains(what), "{line}");
    }
}

#[tokio::test]
async fn the_harness_refuses_what_a_caller_would() {
    let mut shop = Capability::new("shop").namespaces(["shop"]);
    shop.when::<Pod>().in_namespace("billing").validate(approve).named("outside");
    shop.when::<Node>().validate(approve).named("nodes");
    shop.when::<Pod>().validate(approve).named("Not/A Name");
    shop.when::<Pod>().finalize(async |_| Ok(Next::Done)).finalizer("cleanup");
    shop.schedule(Schedule::cron("never", "0 25 * * *"), async |_| Ok(()));
    let backend = Backend::from(shop).timeout(Duration::from_secs(31));
    let backend = backend.capability(Capability::new("shop")).capability(Capability::new("a/b"));
    let faults = Harness::new(backend).await.err().unwrap().to_string();
    for part in [
        "the backend: its timeout is 31s",
        "outside\": it can never match: the namespace `billing` is outside",
        "nodes\": it can never match: objects of this kind are in no namespace",
        "\"Not/A Name\" is not an RFC 1123 name",
        "finalize-pod\": \"cleanup\" is no finalizer",
        "never\": \"0 25 * * *\" is not five cron fields",
        "capability \"shop\": there are two",
        "\"a/b\" is not an RFC 1123 name",
    ] {
        assert!(faults.contains(part), "{part} is not in {faults}");
    }
    let twice = capability(|it| {
        it.when::<Pod>().validate(approve).named("twice").validate(approve).named("twice");
    });
    assert!(Harness::new(twice).await.err().unwrap().to_string().contains("twice\" twice"));
}

#[test]
fn the_revision_follows_the_description_and_the_build() {
    let describe = |queue, build| {
        let capability = capability(|it| {
            it.when::<Service>().validate(approve).validate(approve).named("validate-service");
            it.when::<Pod>()
                .in_namespace("kube-system")
                .reconcile(async |_| Ok(Next::Done))
                .queue(queue);
        });
        Backend::from(capability.needs::<Pod>(&["get"])).compile(build).ok().unwrap().description
    };
    let description = describe(Queue::Kind, "1");
    assert_eq!(description.revision, describe(Queue::Kind, "1").revision);
    assert_ne!(description.revision, describe(Queue::Kind, "2").revision);
    assert_ne!(description.revision, describe(Queue::Global, "1").revision);

    let bindings = &description.capabilities[0].bindings;
    let names: Vec<_> = bindings.iter().map(|binding| &binding.name).collect();
    assert_eq!(names, ["validate-service-2", "validate-service", "reconcile-pod"]);
    assert_eq!(bindings[2].action, Action::Reconcile { queue: Queue::Kind, generates: None });
    assert_eq!(description.needs.access[0].resources, ["pods"]);
}

#[tokio::test]
async fn a_backend_may_judge_kube_system_and_ignore_by_glob() {
    let judging = || {
        let capability = capability(|it| {
            it.when::<Pod>().in_namespace("kube-system").validate(approve);
        });
        Backend::from(capability).judge_kube_system()
    };
    assert!(judging().compile("").ok().unwrap().description.settings.gates_system_namespace);
    let faults =
        Harness::new(judging().ignore_namespace("kube-*")).await.err().unwrap().to_string();
    assert!(faults.contains("are ignored"), "{faults}");
}
