//! A rule that is not enforced writes nothing.

use postern_core::{Binding, Mode};

use super::plain;
use crate::handlers::testing::*;

fn audited(name: &str) -> Binding {
    Binding { mode: Mode::Audit, ..plain(name) }
}

#[tokio::test(start_paused = true)]
async fn a_running_rule_that_is_switched_to_audit_leaves_everything_and_says_what_it_would_do() {
    let (cluster, operator) = (Cluster::new(), Operator::new(vec![plain("first")]));
    let names = ["changed", "unmatched", "gone"];
    names.iter().for_each(|name| drop(cluster.create(name, "0")));
    let _watcher = Watcher::start(&cluster, &[&operator]).await;
    let copies = || names.map(|name| cluster.get(&format!("copy-{name}")));
    let before = copies();
    assert!(before.iter().all(Option::is_some));

    operator.revise(vec![audited("first")]);
    settle().await;
    assert!(!cluster.has_event("GenerateAudited", ""));
    cluster.create("new", "0");
    cluster.set("changed", "1");
    cluster.unlabel("unmatched");
    cluster.delete("gone");
    advance(700).await;
    assert_eq!((copies(), cluster.get("copy-new")), (before, None));
    assert!(cluster.has_event("GenerateAudited new: app/first", "would create ConfigMap"));
    assert!(cluster.has_event("GenerateAudited changed: app/first", "would update ConfigMap"));

    operator.revise(vec![plain("first")]);
    settle().await;
    let values =
        ["new", "changed", "unmatched", "gone"].map(|it| cluster.value(&format!("copy-{it}")));
    assert_eq!(values, [Some("0".into()), Some("1".into()), None, None]);
}

#[tokio::test(start_paused = true)]
async fn a_rule_that_is_renamed_as_it_goes_to_audit_keeps_its_objects() {
    let (cluster, operator) = (Cluster::new(), Operator::new(vec![plain("first")]));
    cluster.create("one", "0");
    let _watcher = Watcher::start(&cluster, &[&operator]).await;
    let uid = cluster.metadata("copy-one", "uid");
    operator.revise(vec![audited("second")]);
    advance(700).await;
    assert_eq!(cluster.metadata("copy-one", "uid"), uid);
}
