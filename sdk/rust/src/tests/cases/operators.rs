use std::sync::{Arc, Mutex};

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde_json::{Value, json};

use super::{assert_fits, backend, cases, list, text, texts};
use crate::testing::Harness;
use crate::{DynamicObject, Event, EventType, Handled, Next, Operation, PermanentError, Result};

#[tokio::test]
async fn writes() {
    for case in cases(include_str!("../../../../../proto/cases/operators.json")) {
        let steps = Arc::new(Mutex::new(Value::Null));
        let next_steps = steps.clone();
        let backend = backend(&case, |app| {
            let when = app.when_kind("example.com/v1/Website").plural("websites");
            let when = when.reconcile(async move |event| {
                let steps = next_steps.lock().unwrap().take();
                take(list(&steps), event).await
            });
            let when = texts(&case["owns"]).fold(when, |when, kind| match kind {
                "v1/Secret" => when.owns::<Secret>(),
                _ => when.owns::<ConfigMap>(),
            });
            if case["writesStatus"] == true {
                when.writes_status();
            }
        });
        let harness = Harness::new(backend).await.unwrap();
        list(&case["objects"]).iter().for_each(|object| harness.given(object));
        for delivery in list(&case["deliveries"]) {
            *steps.lock().unwrap() = delivery["steps"].clone();
            let mut results =
                harness.deliver(Operation::Create, &delivery["object"]).await.unwrap();
            let (handled, mut expected) =
                (results.pop_first().unwrap().1, delivery["expect"].clone());
            if let Some(pattern) = expected.as_object_mut().unwrap().remove("cause") {
                assert_fits(&pattern, handled.failure().unwrap_or_default(), &case);
            }
            assert_eq!(summary(&harness, &handled), expected, "{}: {handled:?}", case["name"]);
        }
    }
}

async fn take(steps: &[Value], event: &Event<DynamicObject>) -> Result<Next> {
    for (step, given) in steps.iter().filter_map(Value::as_object).flatten() {
        let [r#type, reason, message] = ["type", "reason", "message"].map(|it| text(&given[it]));
        match step.as_str() {
            "applyChildren" => _ = event.apply_children(list(given).to_vec()).await?,
            "updateStatus" => event.update_status(given).await?,
            "setCondition" => {
                event.set_condition(r#type, given["status"] == "True", reason, message).await?;
            }
            "recordEvent" if given["warning"] == true => {
                event.record_event(EventType::Warning, reason, message).await?;
            }
            "recordEvent" => event.record_event(EventType::Normal, reason, message).await?,
            "fail" => Err(text(given))?,
            _ => Err(PermanentError::new(text(given)))?,
        }
    }
    Ok(Next::Done)
}

/// In the form of `expect`.
fn summary(harness: &Harness, handled: &Handled) -> Value {
    let mut writes = harness.writes();
    let names = |objects: &[Value]| -> Value {
        let parts = |it: &Value| {
            [&it["kind"], &it["metadata"]["namespace"], &it["metadata"]["name"]].map(text).join("/")
        };
        objects.iter().map(parts).collect()
    };
    for child in &writes.applied {
        let owner = &child["metadata"]["ownerReferences"][0];
        assert_eq!((&owner["uid"], &owner["controller"]), (&json!("u1"), &json!(true)));
    }
    let conditions = writes.status.as_mut().and_then(|it| it.get_mut("conditions")?.as_array_mut());
    for time in conditions.into_iter().flatten().map(|it| &mut it["lastTransitionTime"]) {
        if !text(time).starts_with("2020") {
            *time = "now".into();
        }
    }
    let event = |it: &Value| json!({"warning": it["type"] == "Warning", "reason": it["reason"], "message": it["message"]});
    let mut all = json!({
        "result": handled.as_str(), "permanent": matches!(handled, Handled::FailedPermanently(_)),
        "applied": names(&writes.applied), "deleted": names(&writes.deleted),
        "conflicts": names(&writes.conflicts), "status": writes.status,
        "events": writes.events.iter().map(event).collect::<Value>(),
    });
    let is_empty = |it: &Value| it.is_null() || *it == false || *it == json!([]);
    all.as_object_mut().unwrap().retain(|_, value| !is_empty(value));
    all
}
