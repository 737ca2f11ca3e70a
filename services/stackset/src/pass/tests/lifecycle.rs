use jiff::SignedDuration;
use serde_json::json;

use super::fake::{World, prescaled};
use crate::object::Kind;

#[test]
fn a_stack_copies_the_template_and_the_routing_once() {
    let labels = json!({"team": "a", "stack-version": "loses"});
    let mut world = World::new(json!({
        "metadata": {"labels": labels},
        "spec": {"stackTemplate": {"metadata": {"annotations": {"note": "n"}}, "spec": {"version": ""}}},
    }));
    world.settle();
    let (set, stack) = (world.get(Kind::StackSet, "app"), world.get(Kind::Stack, "app-default"));
    assert_eq!(
        stack["metadata"]["labels"],
        json!({"stackset": "app", "team": "a", "stack-version": "default"})
    );
    assert_eq!(stack["metadata"]["annotations"], json!({"note": "n"}));
    let owner = json!({"apiVersion": "zalando.org/v1", "kind": "StackSet", "name": "app", "uid": set["metadata"]["uid"]});
    assert_eq!(stack["metadata"]["ownerReferences"], json!([owner]));
    let pod = &set["spec"]["stackTemplate"]["spec"]["podTemplate"];
    assert_eq!(stack["spec"], json!({"podTemplate": pod, "ingress": set["spec"]["ingress"]}));

    world.edit(Kind::StackSet, "app", json!({"spec": {"ingress": {"backendPort": 81}, "stackTemplate": {"spec": {"replicas": 9}}}}));
    world.settle();
    assert_eq!(world.get(Kind::Stack, "app-default")["spec"], stack["spec"]);
    assert_eq!(world.get(Kind::StackSet, "app")["status"]["traffic"][0]["servicePort"], 80);
}

#[test]
fn returning_to_an_existing_version_is_recorded() {
    let mut world = World::with_stacks(2, json!({}));
    world.deploy("v1");
    assert_eq!(world.get(Kind::StackSet, "app")["status"]["observedStackVersion"], "v1");
    world.delete(Kind::Stack, "app-v2");
    world.deploy("v2");
    assert!(world.get(Kind::Stack, "app-v2").is_object());
}

#[test]
fn an_idle_stack_is_scaled_down_on_time_and_comes_back() {
    let mut world = World::with_stacks(2, prescaled());
    assert_eq!(world.settle().wake, Some(world.now + SignedDuration::from_secs(300)));
    world.wait(300);
    assert_eq!(world.get(Kind::Deployment, "app-v2")["spec"]["replicas"], 2);
    world.wait(1);
    assert_eq!(world.get(Kind::Deployment, "app-v2")["spec"]["replicas"], 0);
    assert!(
        world.state().events.contains(&"Normal app-v2 DeletedHPA: Deleted HPA app-v2".to_owned())
    );

    world.run_pods();
    world.switch(&[0, 100]);
    assert_eq!(world.actual(), [100, 0]);
    assert!(world.get(Kind::Autoscaler, "app-v2").is_object());
    world.run_pods();
    assert_eq!(world.actual(), [0, 100]);
}

#[test]
fn stacks_past_the_limit_are_deleted_and_left_out_of_the_status() {
    let mut world = World::with_stacks(4, json!({"spec": {"stackLifecycle": {"limit": 1}}}));
    world.wait(10);
    world.switch(&[0, 0, 0, 100]);
    world.wait(301);
    let status = &world.get(Kind::StackSet, "app")["status"];
    assert_eq!(
        (&status["stacks"], &status["readyStacks"], &status["stacksWithTraffic"]),
        (&json!(2), &json!(1), &json!(1))
    );
    assert_eq!(status["traffic"][0]["stackName"], "app-v1");
    assert!(
        world
            .state()
            .events
            .contains(&"Normal app DeletedExcessStack: Deleted excess stack app-v2".to_owned())
    );
}

#[test]
fn without_routing_readiness_still_counts_pods() {
    let mut world = World::new(json!({"spec": {"ingress": null}}));
    world.settle();
    world.edit(Kind::Deployment, "app-v1", json!({"status": {"observedGeneration": 1}}));
    world.settle();
    assert_eq!(world.get(Kind::StackSet, "app")["status"]["readyStacks"], 0);
    world.run_pods();
    assert_eq!(world.get(Kind::StackSet, "app")["status"]["readyStacks"], 1);
}

#[test]
fn replicas_are_the_autoscalers_once_there_are_some() {
    for (changes, expected) in [(json!({}), 3), (prescaled(), 7)] {
        let mut world = World::with_stacks(1, changes);
        world.edit(Kind::Deployment, "app-v1", json!({"spec": {"replicas": 7}}));
        world.edit(Kind::Stack, "app-v1", json!({"spec": {"replicas": 3}}));
        world.settle();
        assert_eq!(world.get(Kind::Deployment, "app-v1")["spec"]["replicas"], expected);
        world.edit(Kind::Stack, "app-v1", json!({"spec": {"replicas": 0}}));
        world.settle();
        assert_eq!(world.get(Kind::Deployment, "app-v1")["spec"]["replicas"], 0);
    }
}

#[test]
fn an_unreadable_stack_is_not_taken_for_a_deleted_one() {
    let mut world = World::with_stacks(2, json!({}));
    world.edit(Kind::Stack, "app-v1", json!({"spec": {"replicas": "many"}}));
    world.settle();
    world.assert_warned("FailedManageStackSet", "cannot read Stack app-v1");
    assert_eq!(world.actual(), [100, 0]);
}

#[test]
fn a_stack_whose_deletion_is_refused_still_loses_its_pods() {
    let mut world = World::with_stacks(3, json!({"spec": {"stackLifecycle": {"limit": 1}}}));
    world.state().refuse = Some("Delete Stack");
    assert!(world.wait(301).retry);
    world.assert_warned("FailedDeleteStack", "denied by a webhook");
    assert_eq!(world.get(Kind::Deployment, "app-v2")["spec"]["replicas"], 0);
}

#[test]
fn pruned_conditions_cause_no_further_writes_or_warnings() {
    let mut world = World::with_template(json!({"service": {"ports": [{"port": 8080}]}}));
    world.state().prunes_conditions = true;
    world.settle();
    assert!(world.state().events.iter().any(|event| event.contains("FailedManageService")));
    world.forget_history();
    world.wait(60);
    let state = world.state();
    assert!(state.writes.is_empty() && state.events.is_empty(), "{:?}", state.writes);
}
