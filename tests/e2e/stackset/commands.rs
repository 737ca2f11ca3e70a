//! `postern stackset traffic`, the definitions, and mistakes on the command line.

use postern_tests::Postern;
use serde_json::json;

use super::manifests::stackset;
use super::site::Site;

#[test]
fn traffic_rescales_the_others_and_refuses_what_cannot_work() {
    let site = Site::new(&[]);
    let _controller = site.start();
    site.create(stackset("app", &json!({})));
    site.expect_ready("app-v1");
    site.deploy("v2");
    site.deploy("v3");
    let traffic = |arguments: &[&str]| {
        Postern::new(["stackset", "traffic", "--namespace", &site.namespace])
            .args(arguments)
            .env("KUBECONFIG", &site.plane.kubeconfig)
            .run()
    };
    for (arguments, complaint) in [
        (&["app", "app-v1", "50"][..], "no Stack but app-v1 has traffic"),
        (&["app", "v2", "50"], "no Stack v2; it has: app-v1, app-v2, app-v3"),
        (&["other"], "found no StackSet other"),
        (&["app", "app-v2", "-1"], "a number from 0 to 100"),
        (&["app", "app-v2", "101"], "a number from 0 to 100"),
        (&["app", "app-v2", "NaN"], "a number from 0 to 100"),
        (&["app", "app-v2"], "<WEIGHT>"),
    ] {
        let stderr = traffic(arguments).exits(2).stderr;
        assert!(stderr.contains(complaint), "{arguments:?}: {stderr}");
    }
    assert_eq!(
        site.get("stacksets/app")["spec"]["traffic"],
        json!([{"stackName": "app-v1", "weight": 100}])
    );

    traffic(&["app", "app-v2", "25"]).exits(0);
    traffic(&["app", "app-v3", "20"]).exits(0);
    site.expect_actual("app", &[60, 20, 20]);

    let kubectl = |arguments: &[&str]| {
        site.plane.kubectl(&[&["-n", &site.namespace], arguments].concat(), "").exits(0).stdout
    };
    kubectl(&["scale", "stacks.v1.zalando.org/app-v1", "--replicas=2"]);
    site.expect(
        "stacks/app-v1/scale",
        "/status",
        json!({"replicas": 2, "selector": "stack-version=v1,stackset=app"}),
    );
    site.expect("stacksets/app", "/status/readyStacks", 3);
    let words =
        |table: String| table.split_whitespace().map(str::to_owned).collect::<Vec<_>>().join(" ");
    assert!(
        words(kubectl(&["get", "stacksets"]))
            .starts_with("NAME STACKS READY TRAFFIC AGE app 3 3 3 ")
    );
    let stacks = words(kubectl(&["get", "stacks"]));
    assert!(
        stacks.starts_with(
            "NAME DESIRED CURRENT UP-TO-DATE READY TRAFFIC NO-TRAFFIC-SINCE AGE app-v1 2 2 2 2 60 "
        ),
        "{stacks}"
    );
}

#[test]
fn the_controller_says_what_it_lacks() {
    let run = || Postern::new(["stackset", "run", "--metrics-address=127.0.0.1:0"]);
    assert!(
        run()
            .env("CLUSTER_DOMAIN", "")
            .run()
            .exits(2)
            .stderr
            .contains("--cluster-domain is required")
    );
    let stderr = run()
        .env("CLUSTER_DOMAIN", "example.org")
        .env("KUBECONFIG", "no-such-file")
        .run()
        .exits(2)
        .stderr;
    assert!(stderr.contains("found no cluster"), "{stderr}");
}
