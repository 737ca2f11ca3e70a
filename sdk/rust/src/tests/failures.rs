use std::time::{Duration, Instant};

use anyhow::Context as _;
use k8s_openapi::api::core::v1::Pod;
use tokio::sync::{mpsc, oneshot};

use super::{harness, pod};
use crate::engine::Callback;
use crate::{OnError, Verdict};

#[tokio::test]
async fn an_error_or_a_panic_fails_one_binding_with_its_text() {
    let harness = harness(|it| {
        it.when::<Pod>()
            .mutate(async |request| {
                request.set_label("half", "done");
                panic!("out of {}", "ideas")
            })
            .on_error(OnError::Ignore)
            .validate(async |_| {
                Ok("x".parse::<u8>().context("no quota").map(|_| Verdict::approve())?)
            })
            .named("quota")
            .validate(async |_| Ok(Verdict::deny_with_code(200, "denied anyway")));
    })
    .await;
    let admitted = harness.create(&pod("a")).await.unwrap();
    assert_eq!(admitted.object, pod("a"));
    for part in ["test/mutate-pod", "it panicked: out of ideas"] {
        assert!(admitted.warnings[0].contains(part), "{admitted:?}");
    }
    for part in ["test/quota", "no quota: invalid digit found in string", "denied anyway"] {
        assert!(admitted.message.contains(part), "{admitted:?}");
    }
}

#[tokio::test]
async fn a_call_that_is_given_up_on_is_dropped_but_one_that_blocks_keeps_its_place() {
    let soon = || Instant::now() + Duration::from_millis(20);
    let never = Instant::now() + Duration::from_secs(600);
    let hanging = Callback::new(async |_held: oneshot::Sender<()>| std::future::pending().await);
    let (held, dropped) = oneshot::channel();
    let hung: Result<(), _> = hanging.call(held, 1, soon()).await;
    assert!(hung.unwrap_err().starts_with("timed out"));
    dropped.await.unwrap_err();

    let (enter, mut entered) = mpsc::unbounded_channel();
    let blocking = Callback::new(async move |gate: std::sync::mpsc::Receiver<()>| {
        enter.send(())?;
        Ok(gate.recv().is_err())
    });
    let open_gate = || std::sync::mpsc::channel().1;
    let (keeper, gate) = std::sync::mpsc::channel();
    tokio::select! {
        _ = blocking.call(gate, 1, never) => panic!("the gate is shut"),
        _ = entered.recv() => {}
    }
    let refused = blocking.call(open_gate(), 1, soon()).await.unwrap_err();
    assert!(refused.contains("POSTERN_MAX_CONCURRENCY"), "{refused}");
    drop(keeper);
    assert_eq!(blocking.call(open_gate(), 1, never).await, Ok(true));
}

#[tokio::test]
async fn a_cancelled_call_is_dropped_and_starts_no_more_bindings() {
    let (enter, mut entered) = mpsc::unbounded_channel();
    let later = enter.clone();
    let harness = harness(|it| {
        it.when::<Pod>()
            .mutate(async move |_| {
                let (_held, dropped) = oneshot::channel::<()>();
                enter.send(Some(dropped))?;
                std::future::pending().await
            })
            .mutate(async move |_| Ok(later.send(None)?));
    })
    .await;
    let pod = pod("a");
    let dropped = tokio::select! {
        _ = harness.create(&pod) => panic!("it hangs"),
        first = entered.recv() => first.flatten().unwrap(),
    };
    dropped.await.unwrap_err();
    drop(harness);
    assert!(entered.recv().await.is_none());
}
