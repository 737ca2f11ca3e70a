use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;

use super::{harness, pod};
use crate::testing::{Harness, Review};
use crate::{Capability, Change, Store, StoreError, Verdict};

#[tokio::test]
async fn a_writer_reads_its_writes() -> Result<(), StoreError> {
    let store = harness(|_| {}).await.store("test");
    store.set("a/1", "").await?;
    assert_eq!(store.get("a/1").await?.as_deref(), Some(""));
    assert!(!store.compare_and_set("a/1", None, Some("x")).await?);
    assert!(store.compare_and_set("a/1", Some(""), Some("x")).await?);
    assert_eq!(store.increment("b", -2).await?, -2);
    assert!(store.increment("a/1", 1).await.is_err());
    assert_eq!(store.list("a/").await?, [("a/1".into(), "x".into())].into());
    store.remove("b").await?;
    assert_eq!(store.clear().await?, 1);
    assert!(store.list("").await?.is_empty());
    store.expiring(Duration::from_millis(1)).set("brief", "1").await?;
    let expiry = async {
        while store.get("brief").await != Ok(None) {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), expiry).await.unwrap();
    Ok(())
}

#[tokio::test]
async fn a_subscription_starts_with_what_there_is() -> Result<(), StoreError> {
    let store = harness(|_| {}).await.store("test");
    let change =
        |key: &str, value: Option<&str>| Change { key: key.into(), value: value.map(Into::into) };
    store.set("a", "1").await?;
    let mut subscription = store.subscribe()?;
    assert_eq!(subscription.next().await, change("a", Some("1")));
    store.set("b", "2").await?;
    assert_eq!(subscription.next().await, change("b", Some("2")));
    store.remove("a").await?;
    assert_eq!(subscription.next().await, change("a", None));
    Ok(())
}

#[tokio::test]
async fn a_dry_run_writes_nothing() {
    let harness = harness(|it| {
        it.when::<Pod>().validate(async |request| {
            request.store().clear().await?;
            request.store().expiring(Duration::from_secs(600)).set("seen", "yes").await?;
            Ok(Verdict::approve().warn(request.store().increment("pods", 1).await?.to_string()))
        });
    })
    .await;
    let store = harness.store("test");
    store.set("kept", "1").await.unwrap();
    assert_eq!(harness.admit(Review::create(&pod("a")).dry_run()).await.unwrap().warnings, ["1"]);
    assert_eq!(store.list("").await.unwrap().into_keys().collect::<Vec<_>>(), ["kept"]);
    harness.create(&pod("a")).await.unwrap();
    assert_eq!(store.list("").await.unwrap().into_keys().collect::<Vec<_>>(), ["pods", "seen"]);
}

#[tokio::test]
async fn a_missing_store_says_what_to_do() {
    let undeclared = Harness::new(Capability::new("plain")).await.unwrap().store("plain");
    assert!(undeclared.get("a").await.unwrap_err().to_string().contains("with_store()"));
    let error = Store::open(None, "test").set("a", "1").await.unwrap_err();
    assert!(error.to_string().contains("POSTERN_WATCHER"));
}
