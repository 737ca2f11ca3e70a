//! The store, watches and the cluster's copy, against the real watcher.

use k8s_openapi::api::core::v1::{ConfigMap, ServiceAccount};
use postern_sdk::{Capability, Verdict};
use postern_tests::*;
use serde_json::json;

use super::{InProcess, Watcher, gateway};

fn ledger(namespace: &str) -> Capability {
    let mut ledger =
        Capability::new("ledger").namespaces([namespace]).with_store().reads::<ConfigMap>();
    ledger
        .when::<ServiceAccount>()
        .validate(async |request| {
            if request.read::<ConfigMap>(request.namespace(), "freeze").await?.is_some() {
                return Ok(Verdict::deny("frozen"));
            }
            let sum = request.store().increment("accounts", 1).await?;
            let read = request.store().get("accounts").await?.unwrap_or_default();
            Ok(Verdict::approve().warn(format!("{sum}/{read}")))
        })
        .watch(async |event| Ok(event.store().set("last", event.operation().as_str()).await?));
    ledger.on_ready(async |context| {
        let (store, mut changes) = (context.store().clone(), context.store().subscribe()?);
        tokio::spawn(async move {
            while changes.next().await.key != "ping" {}
            store.set("pong", "1").await
        });
        Ok(context.store().set("ready", "1").await?)
    });
    ledger
}

#[test]
fn callbacks_share_the_store_and_read_the_cluster() {
    let (plane, watcher) = (ControlPlane::shared(), Watcher::plan());
    let namespace = plane.namespace("ledger");
    let backend = InProcess::start(ledger(&namespace).into(), &["--watcher", &watcher.url]);
    let process = watcher.start(&namespace, &backend.url);
    let gateway = gateway(&backend.url);
    let _webhooks = plane.register(gateway.webhooks(&namespace));
    let holds = |key: &str, value: &str| {
        process.until(key, || (watcher.keys("ledger")[key] == value).then_some(()));
    };
    holds("ready", "1");
    watcher.store(&["set", "ledger", "ping", "1"]).exits(0);
    holds("pong", "1");

    let object = |kind, name| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}});
    let account = object("ServiceAccount", "one");
    let tried = process
        .until("the copy is there", || Some(plane.dry_run(&account)).filter(Response::is_ok));
    assert_eq!(tried.warnings(), [r#"299 - "1/""#]);
    assert!(watcher.keys("ledger").get("accounts").is_none());
    let created = plane.create(&account);
    assert_eq!(created.warnings(), [r#"299 - "1/1""#]);
    holds("last", "CREATE");
    plane.delete(&plane.path_of(&account)).ok();
    holds("last", "DELETE");

    let freeze = plane.create(&object("ConfigMap", "freeze")).ok();
    eventually("the freeze is seen", || plane.dry_run(&account).text.contains("frozen"));
    plane.delete(&plane.path_of(&freeze)).ok();
    eventually("the freeze is over", || plane.dry_run(&account).is_ok());
}
