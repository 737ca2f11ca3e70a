//! A call's bindings share one decoding of the object, and nothing else.

use std::collections::BTreeMap;
use std::sync::{Arc, Barrier, Mutex};

use k8s_openapi::api::core::v1::Pod;
use postern_json::Document;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{harness, pod};
use crate::handlers::decode_node;
use crate::{OnError, Verdict};

#[test]
fn a_document_decodes_as_a_value_would() {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Shape {
        Dot,
        Line(u64),
    }
    let review = include_str!("../../../../benches/workload/pod-large.json");
    let object = serde_json::from_str::<Value>(review).unwrap()["request"]["object"].take();
    let decoded: Pod = decode_node(Document::from_value(&object).unwrap().root()).unwrap();
    assert_eq!(decoded, serde_json::from_value(object).unwrap());

    let rare = json!([{"1": "Dot"}, {"Line": u64::MAX}, i64::MIN]);
    let decoded: (BTreeMap<u8, Shape>, Shape, i64) =
        decode_node(Document::from_value(&rare).unwrap().root()).unwrap();
    assert_eq!(decoded, ([(1, Shape::Dot)].into(), Shape::Line(u64::MAX), i64::MIN));
}

#[tokio::test]
async fn validations_of_one_type_read_one_object() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let harness = harness(|it| {
        for seen in [seen.clone(), seen.clone()] {
            it.when::<Pod>().validate(async move |request| {
                let place =
                    (std::thread::current().id(), std::ptr::from_ref(request.object()).addr());
                seen.lock().unwrap().push(place);
                Ok(Verdict::approve())
            });
        }
    })
    .await;
    // A call that the machine holds up gets more threads, so this may take another try.
    for _ in 0..100 {
        harness.create(&pod("a")).await.unwrap();
        if matches!(&std::mem::take(&mut *seen.lock().unwrap())[..], [one, other] if one == other) {
            return;
        }
    }
    panic!("each validation had an object of its own");
}

#[tokio::test]
async fn a_mutation_reaches_the_next_in_any_type_unless_it_fails() {
    let harness = harness(|it| {
        it.when_kind("Pod").mutate(async |_| Ok(()));
        it.when::<Pod>()
            .mutate(async |request| {
                request.object_mut().spec.get_or_insert_default().hostname = Some("kept".into());
                request.set_label("kept", "1");
                Ok(())
            })
            .mutate(async |request| {
                request.set_label("lost", "1");
                request.object_mut().spec = None;
                Err("no".into())
            })
            .on_error(OnError::Ignore)
            .mutate(async |request| {
                request.warn(json!(request.object()).to_string());
                request.set_label("undone", "1");
                request.remove_label("undone");
                Ok(())
            });
        it.when_kind("Pod").mutate(async |request| {
            request.warn(json!(request.object()).to_string());
            Ok(())
        });
    })
    .await;
    let (admitted, mut expected) = (harness.create(&pod("a")).await.unwrap(), pod("a"));
    expected["metadata"]["labels"] = json!({"kept": "1"});
    expected["spec"]["hostname"] = "kept".into();
    assert_eq!((&admitted.object, admitted.warnings.len()), (&expected, 3));
    for seen in &admitted.warnings[1..] {
        assert_eq!(serde_json::from_str::<Value>(seen).unwrap(), expected);
    }
}

#[tokio::test]
async fn an_object_that_does_not_fit_fails_only_the_bindings_of_that_type() {
    let harness = harness(|it| {
        it.when::<Pod>().validate(async |_| Ok(Verdict::approve())).on_error(OnError::Ignore);
        it.when_kind("Pod").validate(async |_| Ok(Verdict::deny("judged")));
    })
    .await;
    let mut pod = pod("a");
    pod["spec"]["containers"][0]["tty"] = "yes".into();
    let admitted = harness.create(&pod).await.unwrap();
    assert_eq!(admitted.message, "judged");
    assert!(admitted.warnings[0].contains("at spec.containers[0].tty"), "{admitted:?}");
}

#[tokio::test]
async fn validations_that_block_or_wait_still_run_side_by_side() {
    let (blocking, waiting) = (Arc::new(Barrier::new(2)), Arc::new(tokio::sync::Barrier::new(2)));
    let harness = harness(|it| {
        for (blocking, waiting) in [(blocking.clone(), waiting.clone()), (blocking, waiting)] {
            it.when::<Pod>().validate(async move |request| {
                match request.namespace() {
                    Some("blocks") => _ = blocking.wait(),
                    _ => _ = waiting.wait().await,
                }
                Ok(Verdict::deny("met"))
            });
        }
    })
    .await;
    for namespace in ["blocks", "waits"] {
        assert_eq!(harness.create(&pod(namespace)).await.unwrap().message, "met; met");
    }
}

#[tokio::test]
async fn a_mutation_reads_and_changes_managed_fields_like_any_other() {
    let harness = harness(|it| {
        it.when::<Pod>().mutate(async |request| {
            let metadata = &mut request.object_mut().metadata;
            metadata.generate_name = Some("a-".into());
            let fields = metadata.managed_fields.as_mut().ok_or("they are hidden")?;
            fields.retain(|it| it.manager.as_deref() != Some("old"));
            Ok(())
        });
    })
    .await;
    let (mut pod, kept) = (pod("a"), json!({"manager": "new", "unknown": 1}));
    pod["metadata"]["managedFields"] = json!([{"manager": "old"}, kept]);
    let admitted = harness.create(&pod).await.unwrap();
    let metadata = &admitted.object["metadata"];
    assert_eq!(
        (&metadata["managedFields"], &metadata["generateName"]),
        (&json!([kept]), &json!("a-"))
    );
}
