#![allow(dead_code, reason = "the README's `main`")]

use k8s_openapi::api::core::v1::Pod;
use postern_sdk::{Backend, Capability, Verdict};

fn pods() -> Capability {
    let mut pods = Capability::new("pods");
    pods.when::<Pod>()
        .is_created()
        .in_namespace("shop")
        .with_label("tier", "web")
        .mutate(async |request| {
            let creator = request.user().username.unwrap_or_default();
            request.set_annotation("example.com/creator", creator);
            Ok(())
        })
        .validate(async |request| {
            let spec = request.object().spec.as_ref().ok_or("the Pod has no spec")?;
            Ok(match spec.host_network {
                Some(true) => Verdict::deny_with_code(403, "the host's network is off limits"),
                _ => Verdict::approve(),
            })
        })
        .named("no-host-network");
    pods
}

fn main() -> std::process::ExitCode {
    Backend::new("policies").capability(pods()).run()
}

#[tokio::test]
async fn the_host_network_is_denied() -> postern_sdk::Result {
    let harness = postern_sdk::testing::Harness::new(pods()).await?;
    let pod = serde_json::json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "web", "namespace": "shop", "labels": {"tier": "web"}},
        "spec": {"hostNetwork": true, "containers": []},
    });
    let admitted = harness.create(&pod).await?;
    assert_eq!((admitted.allowed, admitted.code), (false, 403));
    assert_eq!(admitted.object["metadata"]["annotations"]["example.com/creator"], "admin");
    Ok(())
}
