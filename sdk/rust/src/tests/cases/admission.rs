use serde_json::{Value, from_value, json};

use super::{assert_fits, backend, cases, list, of_action, text, when};
use crate::authoring::stage::{Admit, After};
use crate::testing::{Harness, Review};
use crate::{Capability, DynamicObject, Operation, Result, Verdict, When};

#[tokio::test]
async fn merge() {
    for case in cases(include_str!("../../../../../proto/cases/merge.json")) {
        let kind = format!("{}/{}", text(&case["apiVersion"]), text(&case["kind"]));
        let plural = (case["kind"] == "Widget").then_some("widgets");
        let mut terms = json!({"kind": kind});
        plural.inspect(|plural| terms["plural"] = (*plural).into());
        let patch = case["patch"].clone();
        let backend = backend(&case, |app| {
            when(app, &terms).mutate(async move |request| request.merge(patch.clone()));
        });
        let harness = Harness::new(backend).await.unwrap();
        let typed = |mut object: Value| {
            (object["apiVersion"], object["kind"]) =
                (case["apiVersion"].clone(), case["kind"].clone());
            object
        };
        let once = harness.create(&typed(case["object"].clone())).await.unwrap();
        if let Some(error) = case["error"].as_str() {
            assert!(!once.allowed && once.message.contains(error), "{}: {once:?}", case["name"]);
            continue;
        }
        let twice = harness.create(&once.object).await.unwrap();
        for admitted in [once, twice] {
            assert_eq!(admitted.message, "", "{}", case["name"]);
            assert_eq!(admitted.object, typed(case["result"].clone()), "{}", case["name"]);
        }
    }
}

#[tokio::test]
async fn matching() {
    for case in cases(include_str!("../../../../../proto/cases/matching.json")) {
        let harness = Harness::new(of_action(&case)).await.unwrap();
        for request in list(&case["requests"]) {
            let object = &request["object"];
            let (operation, review) = match text(&request["event"]) {
                "create" => (Operation::Create, Review::create(object)),
                "update" => (Operation::Update, Review::update(&request["oldObject"], object)),
                _ => (Operation::Delete, Review::delete(object)),
            };
            let review = review.with(request.get("fields").cloned().unwrap_or(json!({})));
            let ran = match text(&case["action"]) {
                "mutate" | "validate" => harness.admit(review).await.unwrap().warnings == ["ran"],
                "finalize" => !harness.finalize(object).await.unwrap().is_empty(),
                _ => !harness.deliver(operation, object).await.unwrap().is_empty(),
            };
            assert_eq!(ran, request["matches"], "{}: {request}", case["name"]);
        }
    }
}

#[tokio::test]
async fn modes_and_errors() {
    for case in cases(include_str!("../../../../../proto/cases/admission.json")) {
        let backend =
            backend(&case, |app| list(&case["bindings"]).iter().for_each(|it| bind(app, it)));
        let admitted = Harness::new(backend).await.unwrap().create(&case["object"]).await.unwrap();
        let expect = &case["expect"];
        let verdict = json!([admitted.allowed, admitted.code, admitted.warnings.len()]);
        let expected = json!([expect["allowed"], expect["code"], list(&expect["warnings"]).len()]);
        assert_eq!(verdict, expected, "{}: {admitted:?}", case["name"]);
        assert_fits(&expect["message"], &admitted.message, &case);
        for (pattern, warning) in list(&expect["warnings"]).iter().zip(&admitted.warnings) {
            assert_fits(pattern, warning, &case);
        }
        let data = &admitted.object["data"];
        assert_eq!(data, expect.get("data").unwrap_or(data), "{}", case["name"]);
    }
}

fn bind(app: &mut Capability, binding: &Value) {
    let (when, does) = (app.when_kind("v1/ConfigMap"), binding["does"].clone());
    if binding["action"] == "validate" {
        // It cannot append: it has no way to change its object.
        let validation = when.validate(async move |request| {
            let code = from_value(does["code"].clone()).unwrap_or(0);
            let denial =
                does["deny"].as_str().map(|message| Verdict::deny_with_code(code, message));
            let verdict = denial.unwrap_or_else(Verdict::approve);
            Ok(warnings(&does, request.object())?.into_iter().fold(verdict, Verdict::warn))
        });
        with_options(validation, binding);
        return;
    }
    let mutation = when.mutate(async move |request| {
        let log = &mut request.object_mut().data["data"]["log"];
        *log = [text(log), text(&does["append"])].concat().into();
        warnings(&does, request.object())?.into_iter().for_each(|it| request.warn(it));
        Ok(())
    });
    with_options(if binding["reinvoke"] == true { mutation.reinvoke() } else { mutation }, binding);
}

fn with_options<A: Admit>(when: When<'_, DynamicObject, After<A>>, binding: &Value) {
    let mode = from_value(binding["mode"].clone()).unwrap_or_default();
    let when = when.named(text(&binding["name"])).mode(mode);
    if let Ok(on_error) = from_value(binding["onError"].clone()) {
        when.on_error(on_error);
    }
}

fn warnings(does: &Value, object: &DynamicObject) -> Result<Vec<String>> {
    let log = object.data["data"]["log"].as_str().filter(|_| does["warnLog"] == true);
    let warnings = does["warn"].as_str().into_iter().chain(log).map(String::from).collect();
    does["fail"].as_str().map_or(Ok(warnings), |cause| Err(cause.into()))
}
