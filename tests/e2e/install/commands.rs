//! The flags of `deploy`, `list` and `destroy`, in a cluster where no Pod can start.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

const PASSWORD: &str = "-p \"$(x)\" ü";
const REGISTRY: [&str; 8] = [
    "--pull-secret",
    "registry",
    "--docker-server",
    "example.com",
    "--docker-username",
    "ci",
    "--docker-email",
    "ci@example.com",
];

#[test]
fn a_missing_flag_or_a_bad_name_is_named_before_a_cluster_is_looked_for() {
    let refusal = |flags: &[&str]| Postern::new(["deploy"]).args(flags).run().exits(2).stderr;
    assert!(refusal(&REGISTRY[..6]).contains("needs --docker-email, --docker-password"));
    assert!(refusal(&["--pull-secret", "My_Secret"]).contains("RFC 1123"));
    assert!(refusal(&["-p", "examples/platform/manifests/none"]).contains("none"));
}

#[test]
fn deploy_asks_explains_a_stuck_pod_and_takes_over_fields_only_by_force() {
    let (cluster, project) =
        (Cluster::start(0), Project::new("shop", json!({"appVersion": "1.2.0"})));
    let deploy = |flags: &[&str]| {
        cluster.postern(&["deploy", "-p", &project.at("."), "--timeout=1s"]).args(flags)
    };
    let namespace = "/api/v1/namespaces/postern-shop";
    let unasked = deploy(&[]).run().exits(2).stderr;
    assert!(unasked.contains(&cluster.url) && unasked.contains("pass --yes"), "{unasked}");
    assert!(
        deploy(&["--yes", "--set", "gateway.replicass=1"])
            .run()
            .exits(2)
            .stderr
            .contains("replicass")
    );
    assert_eq!(cluster.get(namespace).status, 404);

    let private = deploy(&["--yes", "--docker-password", "-"]).args(REGISTRY);
    let first = private.stdin(format!("{PASSWORD}\r\n")).run().exits(1).stderr;
    assert!(!first.contains(PASSWORD), "{first}");
    let secret = cluster.get(&format!("{namespace}/secrets/registry")).ok();
    let login =
        BASE64_STANDARD.decode(secret["data"][".dockerconfigjson"].as_str().unwrap()).unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&login).unwrap()["auths"]["example.com"]["password"],
        PASSWORD
    );
    eventually("the scheduler has given up on the watcher", || {
        let pods = cluster.pods("postern-shop", "watcher");
        !pods.is_empty()
            && pods.iter().all(|pod| pod["status"].to_string().contains("Unschedulable"))
    });

    let gateway = "/apis/apps/v1/namespaces/postern-shop/deployments/postern-shop-gateway";
    cluster.patch(gateway, &json!({"spec": {"replicas": 5}})).ok();
    assert!(deploy(&["--yes"]).run().exits(2).stderr.contains("--force"));
    let stuck = deploy(&["--yes", "--force"]).run().exits(1).stderr;
    assert!(
        stuck.contains("the Pod postern-shop-watcher-") && stuck.contains("cannot be scheduled"),
        "{stuck}"
    );
    let spec = cluster.get(gateway).ok()["spec"].take();
    assert_eq!(spec["replicas"], 2);
    assert_eq!(spec["template"]["spec"]["imagePullSecrets"], json!([{"name": "registry"}]));

    let listed = || cluster.postern(&["list", "-o", "json"]).run().exits(0).json_lines();
    let [row] = &listed()[..] else { panic!("{:?}", listed()) };
    assert_eq!(
        [&row["module"], &row["version"], &row["ready"]],
        [&json!("shop"), &json!("1.2.0"), &json!(0)]
    );

    let entry = json!({"apiVersion": "postern.dev/v1", "kind": "StoreEntry",
        "metadata": {"name": "kept", "namespace": "postern-shop"},
        "spec": {"format": 1, "capability": "a", "key": "a", "value": ""}});
    cluster.create(&entry).ok();
    cluster.postern(&["destroy", "shop"]).run().exits(2);
    cluster.postern(&["destroy", "shop", "--yes"]).run().exits(0);
    assert_eq!(
        (listed().len(), cluster.get(&format!("{namespace}/secrets/registry")).status),
        (0, 404)
    );
    cluster.get(&cluster.path_of(&entry)).ok();
    cluster.postern(&["destroy", "shop", "--yes", "--delete-store"]).run().exits(0);
    assert_eq!(cluster.get(&cluster.path_of(&entry)).status, 404);
}
