//! `proto/cases`. The harness runs Postern's own matcher and pipeline, so these are the reference.

mod admission;
mod operators;

use postern_core::glob_matches;
use serde_json::{Value, from_value, json};

use crate::{Backend, Capability, DynamicObject, Next, Verdict, When};

fn cases(json: &str) -> Vec<Value> {
    serde_json::from_str(json).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    list(value).iter().map(text)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[track_caller]
fn assert_fits(pattern: &Value, actual: &str, case: &Value) {
    assert!(glob_matches(text(pattern), actual), "{}: {actual}", case["name"]);
}

fn backend(case: &Value, bind: impl FnOnce(&mut Capability)) -> Backend {
    let mut app = Capability::new("app").namespaces(texts(&case["namespaces"]));
    if let Some(definition) = case.get("definition") {
        app = app.defines(from_value(definition.clone()).unwrap());
    }
    bind(&mut app);
    let settings = &case["settings"];
    let on_error = from_value(settings["onError"].clone()).unwrap_or_default();
    let backend = Backend::from(app).on_error(on_error);
    let backend = texts(&settings["ignoredNamespaces"]).fold(backend, Backend::ignore_namespace);
    if settings["judgeKubeSystem"] == true { backend.judge_kube_system() } else { backend }
}

fn when<'c>(app: &'c mut Capability, terms: &Value) -> When<'c, DynamicObject> {
    let mut when = app.when_kind(text(&terms["kind"]));
    for (term, value) in terms.as_object().unwrap() {
        let pairs = value.as_object().into_iter().flatten();
        when = match term.as_str() {
            "kind" => when,
            "plural" => when.plural(text(value)),
            "events" => texts(value).fold(when, |when, event| match event {
                "create" => when.is_created(),
                "update" => when.is_updated(),
                "delete" => when.is_deleted(),
                _ => when.is_connected(),
            }),
            "subresources" => texts(value).fold(when, When::subresource),
            "name" => texts(value).fold(when, When::with_name),
            "nameRegex" => texts(value).fold(when, When::with_name_regex),
            "namespaces" => texts(value).fold(when, When::in_namespace),
            "namespaceRegex" => texts(value).fold(when, When::in_namespace_regex),
            "labels" => pairs.fold(when, |when, (key, it)| when.with_label(key, text(it))),
            "annotations" => {
                pairs.fold(when, |when, (key, it)| when.with_annotation(key, text(it)))
            }
            "deleting" => when.deleting(*value == true),
            other => panic!("unknown term {other}"),
        };
    }
    when
}

/// The case's one binding, which warns if it runs at admission.
fn of_action(case: &Value) -> Backend {
    backend(case, |app| {
        let when = when(app, &case["when"]);
        match text(&case["action"]) {
            "mutate" => {
                when.mutate(async |request| {
                    request.warn("ran");
                    Ok(())
                });
            }
            "validate" => _ = when.validate(async |_| Ok(Verdict::approve().warn("ran"))),
            "watch" => _ = when.watch(async |_| Ok(())),
            "reconcile" => _ = when.reconcile(async |_| Ok(Next::Done)),
            _ => _ = when.finalize(async |_| Ok(Next::Done)),
        }
    })
}

#[test]
fn targets() {
    for case in cases(include_str!("../../../../../proto/cases/targets.json")) {
        let compiled = of_action(&case).compile("");
        assert_eq!(compiled.is_err(), case["error"] == true, "{}", case["name"]);
        let Ok(compiled) = compiled else { continue };
        let targets = compiled.description.capabilities[0].bindings[0].filter.targets.iter();
        let found = targets.map(|it| {
            let events: Vec<_> =
                it.operations.iter().map(|it| it.as_str().to_lowercase()).collect();
            json!({"group": it.group, "version": it.version, "kind": it.kind,
                "resource": it.resource, "subresource": it.subresource, "events": events})
        });
        let [mut found, mut expected] = [found.collect(), list(&case["targets"]).to_vec()];
        [&mut found, &mut expected].into_iter().for_each(|it| it.sort_by_key(Value::to_string));
        assert_eq!(found, expected, "{}", case["name"]);
    }
}

#[tokio::test]
async fn cron() {
    for case in cases(include_str!("../../../../../proto/cases/cron.json")) {
        let schedule = || crate::Schedule::cron("tick", text(&case["cron"]));
        let backend = || backend(&case, |app| app.schedule(schedule(), async |_| Ok(())));
        let description = backend().compile("").ok().unwrap().description;
        let timing = postern_core::Timing::Cron(text(&case["cron"]).into());
        assert_eq!(description.capabilities[0].schedules[0].timing, timing);
        assert_eq!(crate::testing::Harness::new(backend()).await.is_ok(), case["valid"], "{case}");
    }
}
