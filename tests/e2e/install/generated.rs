//! The chart's files that come from Rust.

use super::*;

const FEATURES: [&str; 5] = ["configmap", "forward", "pcs", "routegroup", "secret"];

fn printed(arguments: &[&str]) -> Vec<Value> {
    parse(&Postern::new(arguments).run().exits(0).stdout)
}

fn assert_fresh(name: &str, text: String) {
    let file = Path::new(&checkout_chart()).join(name);
    if std::env::var_os("POSTERN_GENERATE").is_some() {
        std::fs::write(&file, &text).unwrap();
    }
    let is_fresh = std::fs::read_to_string(file).is_ok_and(|committed| committed == text);
    assert!(is_fresh, "{CHART}/{name} is stale: run {CHART}/check generate");
}

#[test]
fn the_definitions_are_fresh() {
    let reports = ["wgpolicyk8s.io", "openreports.io"];
    let definitions =
        [printed(&["crds", "--reports", &reports.join(",")]), printed(&["stackset", "crds"])]
            .concat();
    for definition in &definitions {
        let name = definition["metadata"]["name"].as_str().unwrap();
        assert_fresh(&format!("charts/payload/definitions/{name}.json"), format!("{definition}\n"));
    }
    let all = render(
        &checkout_chart(),
        json!({"stackset": {"enabled": true}, "scan": {"reports": reports}}),
    );
    assert_eq!(of_kind(&all, "CustomResourceDefinition").count(), definitions.len());
}

#[test]
fn the_stackset_rules_are_fresh() {
    let base = printed(&["stackset", "rbac"]);
    let (always, leader) = (&base[1]["rules"], &base[3]["rules"]);
    let added_by = |feature: &str| -> Vec<Value> {
        let all = printed(&["stackset", "rbac", &format!("--enable-{feature}-support")]);
        list(&all[1]["rules"]).iter().filter(|rule| !list(always).contains(rule)).cloned().collect()
    };
    let support: Value = FEATURES.into_iter().map(|feature| (feature, added_by(feature))).collect();
    let rules = json!({"always": always, "leader": leader, "support": support});
    assert_fresh("files/stackset-rbac.json", format!("{rules:#}\n"));
}

#[test]
fn the_stackset_controller_gets_the_roles_that_its_arguments_need() {
    let support: Value = FEATURES.into_iter().map(|feature| (feature, true)).collect();
    let scoped =
        json!({"enabled": true, "namespace": "apps", "controllerId": "a", "support": support});
    for stackset in [json!({"enabled": true}), scoped] {
        let objects = render(&checkout_chart(), json!({"stackset": stackset}));
        let arguments = list(&pod_spec(&objects, "stackset")["containers"][0]["args"]).iter();
        let scope = arguments
            .filter_map(Value::as_str)
            .skip(2)
            .filter(|it| !it.starts_with("--cluster-domain"));
        let command = ["stackset", "rbac", "--service-account=here/a"].into_iter().chain(scope);
        let granted: Vec<_> =
            objects.iter().filter(|it| component_of(it) == "stackset").cloned().collect();
        assert_eq!(rules_in(&granted), rules_in(&printed(&command.collect::<Vec<_>>())));
    }
}

fn rules_in(objects: &[Value]) -> Vec<String> {
    let rules = objects.iter().flat_map(|role| {
        list(&role["rules"]).iter().map(|rule| {
            let fields = ["apiGroups", "resources", "resourceNames", "verbs"].map(|key| &rule[key]);
            json!([role["metadata"]["namespace"], fields]).to_string()
        })
    });
    let mut rules: Vec<_> = rules.collect();
    rules.sort();
    rules
}

#[test]
fn the_chart_has_the_version_of_the_binary() {
    let version = env!("CARGO_PKG_VERSION");
    let read = |name| {
        parse(&std::fs::read_to_string(Path::new(&checkout_chart()).join(name)).unwrap()).remove(0)
    };
    let (chart, payload) = (read("Chart.yaml"), read("charts/payload/Chart.yaml"));
    for field in [
        &chart["version"],
        &chart["appVersion"],
        &chart["dependencies"][0]["version"],
        &payload["version"],
    ] {
        assert_eq!(field, version);
    }
    assert_eq!(read("values.yaml")["image"], format!("postern:{version}"));
}
