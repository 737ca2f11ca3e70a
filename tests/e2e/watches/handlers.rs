//! Order, retries, and backends that change, hang or go away.

use postern_core::{Action, Queue};

use super::operator::*;
use super::*;

const GLOBAL: Action = Action::Reconcile { queue: Queue::Global, generates: None };

#[test]
fn a_failure_is_retried_and_shown_and_holds_up_no_other_object_of_its_queue() {
    let site = Site::new("retry");
    let operator = Operator::start(&site, vec![binding("sync", GLOBAL)]);
    site.create("a-stuck", "fail");
    let watcher = site.watcher(&operator.url);
    site.create("flaky", "fail-once");
    site.create("polled", "again");
    operator.wait_for("flaky", 2);
    operator.wait_for("polled", 3);
    operator.wait_for("a-stuck", 3);
    assert_eq!(operator.failures("a-stuck")[..3], [0, 1, 2]);
    let event = site.wait_for_event("ReconcileFailed", "app/sync: it broke once");
    assert_eq!(
        (&event["type"], &event["involvedObject"]["name"]),
        (&json!("Warning"), &json!("flaky"))
    );

    // The binding never took in the creation, so the state that replaces it is still one.
    site.set("a-stuck", "mended");
    operator.wait_for("sync CREATE a-stuck=mended", 1);
    assert_eq!(operator.failures("flaky"), [0, 1]);
    assert!(metric(&watcher, "handler_retries_total", "app/sync") >= 3.0);
}

#[test]
fn a_queue_runs_in_order_beside_the_others_and_only_a_watch_sees_every_change() {
    let site = Site::new("order");
    let operator =
        Operator::start(&site, vec![binding("log", Action::Watch), binding("sync", RECONCILE)]);
    let watcher = site.watcher(&operator.url);
    watcher.wait_for_log("listed a kind");
    site.create("busy", "hang");
    operator.wait_for("busy=hang", 2);
    ["1", "2", "3"].into_iter().for_each(|value| site.set("busy", value));
    site.create("other", "0");
    operator.wait_for("other", 2);
    assert_eq!(operator.calls("busy").len(), 2);
    operator.release();
    operator.wait_for("busy=3", 2);
    site.delete("busy");
    operator.wait_for("DELETE busy=3", 2);
    let history = |binding: &str| -> Vec<_> {
        operator
            .calls("busy")
            .iter()
            .filter_map(|call| Some(call.strip_prefix(binding)?.replace("busy=", "")))
            .collect()
    };
    assert_eq!(history("log "), ["CREATE hang", "UPDATE 1", "UPDATE 2", "UPDATE 3", "DELETE 3"]);
    assert_eq!(history("sync "), ["CREATE hang", "UPDATE 3", "DELETE 3"]);
    assert_eq!(watcher.logs().matches("listed a kind").count(), 1, "two bindings share one watch");
}

#[test]
fn a_hanging_delivery_times_out_and_an_outage_loses_nothing() {
    let site = Site::new("outage");
    let operator = Operator::start(&site, vec![binding("sync", GLOBAL)]);
    site.create("a-slow", "hang");
    site.create("next", "0");
    let watcher =
        site.watcher_with(&operator.url, &plane().kubeconfig, &["--handler-timeout", "1s"]);
    site.wait_for_event("ReconcileFailed", "did not answer within 1s");
    operator.wait_for("next=0", 1);
    operator.release();

    operator.set_down(true);
    watcher.wait_for_log("a backend replica is out of reach");
    site.set("next", "1");
    site.create("late", "0");
    eventually("both wait", || metric(&watcher, "handler_queue_depth", "\"app\"") >= 2.0);
    operator.set_down(false);
    operator.wait_for("late=0", 1);
    assert!(operator.calls("next").last().unwrap().ends_with("next=1"));
}

#[test]
fn a_new_revision_brings_known_objects_to_its_bindings() {
    let site = Site::new("revise");
    let operator =
        Operator::start(&site, vec![binding("old", RECONCILE), binding("log", Action::Watch)]);
    site.create("one", "0");
    let _watcher = site.watcher(&operator.url);
    operator.wait_for("one=0", 2);
    operator.revise(vec![binding("new", RECONCILE), binding("log", Action::Watch)]);
    operator.wait_for("new CREATE one=0", 1);
    site.set("one", "1");
    operator.wait_for("UPDATE one=1", 2);
    assert_eq!(operator.calls("old "), ["old CREATE one=0"]);
    assert_eq!(operator.calls("log "), ["log CREATE one=0", "log UPDATE one=1"]);
}

#[test]
fn of_two_watchers_one_delivers_and_the_other_takes_over() {
    let site = Site::new("two");
    let operator = Operator::start(&site, vec![binding("log", Action::Watch)]);
    let leader = site.watcher(&operator.url);
    leader.wait_for_log("listed a kind");
    let follower = site.watcher(&operator.url);
    follower.wait_for_log("described a backend replica");
    site.create("one", "0");
    site.set("one", "1");
    operator.wait_for("one=1", 1);
    assert_eq!(operator.calls(""), ["log CREATE one=0", "log UPDATE one=1"]);
    stop(leader);
    site.set("one", "2");
    operator.wait_for("one=2", 1);
}
