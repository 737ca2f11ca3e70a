//! What wakes a reconciler, and what does not.

use std::sync::Arc;

use postern_core::{Action, Binding, ClusterKind, Operation, Updates};
use serde_json::json;

use crate::handlers::testing::*;

/// As which the watcher writes for the tests' backend.
const OWN: &str = "postern/demo/operator";

fn owning() -> Binding {
    let owns = vec![ClusterKind { kind: "Secret".into(), ..ClusterKind::default() }];
    Binding { owns, ..binding("sync", RECONCILE) }
}

/// With the object `a`, whose creation has been delivered.
async fn start(bindings: Vec<Binding>) -> (Arc<Cluster>, Arc<Operator>, Watcher) {
    let (cluster, operator) = (Cluster::new(), Operator::new(bindings));
    operator.edit(|description| description.field_manager = "shop".into());
    let watcher = Watcher::start(&cluster, &[&operator]).await;
    let mut object = map("0");
    object["metadata"]["generation"] = 1.into();
    cluster.put("a", object);
    moment().await;
    (cluster, operator, watcher)
}

fn put_child(cluster: &Cluster, name: &str, controller: bool) {
    let uid = cluster.metadata("a", "uid");
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "uid": uid, "controller": controller});
    cluster.put(name, json!({"metadata": {"ownerReferences": [owner]}}));
}

/// How many updates `sync` gets because of `change`.
async fn wakes(operator: &Operator, change: impl FnOnce()) -> usize {
    let before = operator.calls("sync UPDATE").len();
    change();
    moment().await;
    operator.calls("sync UPDATE").len() - before
}

#[tokio::test(start_paused = true)]
async fn a_child_wakes_its_controlling_owner_whatever_the_filter_s_operations() {
    let mut on_creation = owning();
    on_creation.filter.targets[0].operations = vec![Operation::Create];
    let (cluster, operator, _watcher) = start(vec![on_creation]).await;
    let disown = json!({"metadata": {"ownerReferences": null}});
    assert_eq!(wakes(&operator, || put_child(&cluster, "Secret c", true)).await, 1);
    assert_eq!(wakes(&operator, || cluster.set("Secret c", "edited")).await, 1);
    assert_eq!(wakes(&operator, || cluster.delete("Secret c")).await, 1);
    assert_eq!(wakes(&operator, || put_child(&cluster, "Secret c", true)).await, 1);
    assert_eq!(wakes(&operator, || cluster.merge("Secret c", disown)).await, 1);
    assert_eq!(wakes(&operator, || put_child(&cluster, "Secret loose", false)).await, 0);
    assert_eq!(wakes(&operator, || put_child(&cluster, "Secret bank/c", true)).await, 0);
    assert_eq!(wakes(&operator, || put_child(&cluster, "Service c", true)).await, 0);
    assert!(operator.noted("").iter().all(|it| it.old.is_none()));
}

#[tokio::test(start_paused = true)]
async fn no_change_of_a_child_is_lost_in_a_delivery_or_in_a_gap_of_the_watch() {
    let (cluster, operator, _watcher) = start(vec![owning()]).await;
    assert_eq!(wakes(&operator, || cluster.set("a", "hang")).await, 1);
    assert_eq!(wakes(&operator, || put_child(&cluster, "Secret c", true)).await, 0);
    assert_eq!(wakes(&operator, || cluster.delete("Secret c")).await, 0);
    assert_eq!(wakes(&operator, || operator.release()).await, 1);

    cluster.set_lagging(true);
    put_child(&cluster, "Secret c", true);
    cluster.delete("Secret c");
    assert_eq!(wakes(&operator, || cluster.set_lagging(false)).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_child_that_never_rests_wakes_twice_a_second_and_its_last_change_is_seen() {
    let (cluster, operator, _watcher) = start(vec![owning()]).await;
    put_child(&cluster, "Secret c", true);
    for value in 0..500 {
        cluster.set("Secret c", &value.to_string());
        moment().await;
    }
    let last_change = tokio::time::Instant::now();
    cluster.delete("Secret c");
    advance(1).await;
    let woken = operator.noted("UPDATE");
    assert!((35..=43).contains(&woken.len()), "{}", woken.len());
    assert!(woken.last().unwrap().at >= last_change);
}

#[tokio::test(start_paused = true)]
async fn an_answer_enqueues_only_for_a_reconciler_and_within_its_filter() {
    let mut mapper = binding("map", Action::Watch);
    mapper.filter.labels.clear();
    let (cluster, operator, _watcher) = start(vec![binding("sync", RECONCILE), mapper]).await;
    let ask = |wanted: &str| drop(cluster.put("related", json!({"data": {"value": wanted}})));
    assert_eq!(wakes(&operator, || ask("app/sync/a")).await, 1);
    for ignored in ["app/sync/absent", "app/sync/related", "app/absent/a", "app/map/a"] {
        assert_eq!(wakes(&operator, || ask(ignored)).await, 0, "{ignored}");
    }
    assert_eq!(operator.calls(" a=0"), ["sync CREATE a=0", "map CREATE a=0", "sync UPDATE a=0"]);
}

#[tokio::test(start_paused = true)]
async fn its_own_status_wakes_only_a_watch_and_a_binding_that_asks_for_all() {
    let all = Binding { updates: Updates::All, ..binding("all", RECONCILE) };
    let bindings = vec![binding("sync", RECONCILE), binding("log", Action::Watch), all];
    let (cluster, operator, _watcher) = start(bindings).await;
    assert_eq!(wakes(&operator, || cluster.write_status("a", OWN, "url", "1")).await, 0);
    assert_eq!(wakes(&operator, || cluster.write_status("a", "shop", "url", "2")).await, 0);
    assert_eq!(wakes(&operator, || cluster.write_status("a", "other", "url", "3")).await, 1);
    assert_eq!([operator.calls("log UPDATE").len(), operator.calls("all UPDATE").len()], [3, 3]);

    // Another's write, and then its own, come as one change.
    cluster.set_lagging(true);
    cluster.write_status("a", "other", "signed", "yes");
    cluster.write_status("a", OWN, "url", "4");
    assert_eq!(wakes(&operator, || cluster.set_lagging(false)).await, 1);
}

#[tokio::test(start_paused = true)]
async fn the_generation_filter_lets_through_a_new_spec_a_new_match_and_a_deletion() {
    let sync = Binding { updates: Updates::Generation, ..binding("sync", RECONCILE) };
    let (cluster, operator, _watcher) = start(vec![sync]).await;
    let edit = |metadata| cluster.merge("a", json!({"metadata": metadata}));
    assert_eq!(wakes(&operator, || edit(json!({"finalizers": ["other/hold"]}))).await, 0);
    assert_eq!(wakes(&operator, || edit(json!({"generation": 2}))).await, 1);
    assert_eq!(wakes(&operator, || cluster.unlabel("a")).await, 0);
    assert_eq!(wakes(&operator, || edit(json!({"labels": {"watched": "yes"}}))).await, 1);
    assert_eq!(wakes(&operator, || cluster.delete("a")).await, 1);
    cluster.create("plain", "0");
    moment().await;
    assert_eq!(wakes(&operator, || cluster.set("plain", "no generation")).await, 1);
}

#[tokio::test(start_paused = true)]
async fn the_old_object_is_the_one_before_all_that_the_binding_has_not_taken_in() {
    let (cluster, operator, _watcher) = start(vec![binding("sync", RECONCILE)]).await;
    for value in ["fail", "hang", "1", "2"] {
        cluster.set("a", value);
        advance(1).await;
    }
    operator.release();
    moment().await;
    cluster.set("a", "again");
    settle().await;
    let olds = |text| operator.noted(text).into_iter().map(|it| it.old.unwrap_or_default());
    assert!(olds("=fail").chain(olds("=hang")).all(|old| old == "0"));
    assert_eq!(olds("=2").collect::<Vec<_>>(), ["hang"]);
    assert_eq!(olds("=again").take(2).collect::<Vec<_>>(), ["2", ""]);
}

#[tokio::test(start_paused = true)]
async fn a_permanent_failure_is_shown_waits_for_a_change_and_keeps_the_finalizer() {
    let bindings = vec![binding("sync", RECONCILE), binding("clean", FINALIZE)];
    let (cluster, operator, _watcher) = start(bindings).await;
    cluster.set("a", "give-up");
    advance(300).await;
    assert_eq!(operator.calls("give-up").len(), 1);
    assert!(cluster.has_event("ReconcileFailed a", "app/sync: it never will"));
    assert_eq!(wakes(&operator, || cluster.set("a", "finalize-give-up")).await, 1);

    cluster.delete("a");
    moment().await;
    cluster.write_status("a", OWN, "phase", "stuck");
    advance(300).await;
    assert_eq!(operator.calls("FINALIZE").len(), 1);
    assert!(cluster.has_event("FinalizeFailed a", "it never will"));
    cluster.set("a", "mended");
    moment().await;
    assert_eq!(cluster.get("a"), None);
}
