//! Issuing, renewal, rotation and repair.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use postern_tests::{Authority, Client, Postern, Process, Signal, eventually};
use serde_json::json;

use super::site::{NAMESPACE, Site, decoded, module};

fn certificates_in(pem: &str) -> usize {
    pem.matches("BEGIN CERTIFICATE").count()
}

fn expiry(watcher: &Process, certificate: &str) -> i64 {
    let series =
        format!("postern_certificate_expiry_timestamp_seconds{{certificate=\"{certificate}\"}} ");
    eventually("the expiry is measured", || {
        let metrics = Client::plain().get(&format!("http://{}/metrics", watcher.address("admin")));
        metrics.text.lines().find_map(|line| line.strip_prefix(&series)?.parse().ok())
    })
}

#[test]
fn ca_expiry_two_replicas_renew_a_ca_early_and_no_request_fails_though_one_is_killed() {
    let site = Site::new(&module("", "ConfigMap"));
    let short = ["--ca-lifetime=2h", "--certificate-lifetime=2h"];
    let first = [(); 2].map(|()| site.start_watcher("issue", &short));
    site.mount();
    let (_evaluator, gateway) = (site.evaluator(), site.gateway());
    let old = site.webhook_when("ready")["clientConfig"].clone();
    eventually("the rule is in force", || {
        site.try_config_map("default", "bad").text.contains("is bad")
    });
    assert!(expiry(&first[0], "gateway") <= expiry(&first[0], "ca"));
    let (old_ca, old_token) = (site.file("ca", "tls.crt"), site.file("token", "token"));
    assert_eq!(decoded(&old["caBundle"]), old_ca);
    first.iter().for_each(|watcher| watcher.signal(Signal::TERM));
    first.iter().for_each(|watcher| drop(watcher.wait()));

    // Two hours is less than a third of the default lifetime.
    let watchers = [(); 2].map(|()| site.start_watcher("issue", &["--secret-lag=6s"]));
    let request = || drop(site.try_config_map("default", "good").ok());
    site.while_mounting(request, || {
        eventually("both CAs are published", || {
            certificates_in(&site.file("tls-gateway", "ca.crt")) == 2
        });
        let rotate =
            ["annotate", "secret", "-n", NAMESPACE, "postern-demo-token", "postern.dev/rotate=now"];
        site.plane.kubectl(&rotate, "").exits(0);
        watchers[0].signal(Signal::KILL);
        eventually("only the new CA and token are left", || {
            let client = &site.webhook_when("ready")["clientConfig"];
            !decoded(&client["caBundle"]).contains(&old_ca)
                && !site.file("token", "accepted").contains(&old_token)
        });
    });
    assert!(site.try_config_map("default", "bad").refusal().contains("is bad"));
    assert!(expiry(&watchers[1], "ca") > jiff::Timestamp::now().as_second() + 300 * 24 * 3600);

    // The watcher has changed its own certificate too.
    site.mount();
    let url = format!("https://localhost:{}", watchers[1].address("grpc").port());
    let store = Postern::new(["store", "--watcher", &url]).args(site.grpc_flags("admin"));
    assert_eq!(store.args(["increment", "names", "count"]).run().exits(0).stdout, "1\n");
    for logs in [gateway.logs(), watchers[1].logs()] {
        assert!(!logs.contains(&old_token) && !logs.contains("PRIVATE KEY"), "{logs}");
    }
}

#[test]
fn secrets_are_repaired_and_another_issuer_may_take_over() {
    let site = Site::new(&module("", "ConfigMap"));
    let watcher = site.watcher(&[]);
    site.mount();
    let (ca, key) = (site.file("ca", "tls.crt"), site.file("tls-admin", "tls.key"));
    site.plane.delete(&Site::secret_path("tls-admin")).ok();
    assert_ne!(site.file("tls-admin", "tls.key"), key);
    let damage = json!({"immutable": true, "data": {"tls.crt": STANDARD.encode("junk")}});
    site.plane.patch(&Site::secret_path("tls-gateway"), &damage).ok();
    eventually("the certificate is repaired", || site.file("tls-gateway", "tls.crt") != "junk");
    let repaired = site.plane.get(&Site::secret_path("tls-gateway")).ok();
    assert_eq!(repaired["metadata"]["ownerReferences"][0]["name"], "postern-demo");

    let leaf = site.file("tls-gateway", "tls.crt");
    site.plane.delete(&Site::secret_path("ca")).ok();
    eventually("a new CA is published", || {
        certificates_in(&site.file("tls-gateway", "ca.crt")) == 2
    });
    assert!(site.file("tls-gateway", "ca.crt").contains(&ca));
    assert_eq!(site.file("tls-gateway", "tls.crt"), leaf);
    drop(watcher);

    site.plane.delete(&Site::secret_path("tls-watcher")).ok();
    let watcher = site.start_watcher("external", &[]);
    watcher.wait_for_log("the Secret postern-demo-tls-watcher cannot be used: it is missing");
    let authority = Authority::generate();
    for name in ["watcher", "gateway", "evaluator"] {
        let issued = authority.server_for(&[name, "localhost", "gateway.postern-demo.svc"]);
        let files =
            json!({"tls.crt": issued.cert_pem, "tls.key": issued.key_pem, "ca.crt": authority.pem});
        let metadata = json!({"name": format!("postern-demo-tls-{name}"), "namespace": NAMESPACE});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": files});
        site.plane.delete(&site.plane.path_of(&secret));
        site.plane.create(&secret).ok();
    }
    site.mount();
    let _pods = (site.evaluator(), site.gateway());
    assert_eq!(decoded(&site.webhook_when("ready")["clientConfig"]["caBundle"]), authority.pem);
    eventually("the rule is in force", || {
        site.try_config_map("default", "bad").text.contains("is bad")
    });
}

#[test]
fn a_file_of_tokens_that_cannot_be_used_is_named_but_not_quoted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (content, cause) in [("\n", "holds no token"), ("\u{feff}good\r\nsec ret\r\n", "line 2")] {
        std::fs::write(&file, content).unwrap();
        let gateway = Postern::new([
            "gateway",
            "--tls-cert=c",
            "--tls-key=k",
            "--evaluator=http://127.0.0.1:1",
        ]);
        let error = gateway.arg("--api-path-file").arg(file.path()).run().exits(2).stderr;
        assert!(error.contains(cause) && !error.contains("sec ret"), "{error}");
    }
}
