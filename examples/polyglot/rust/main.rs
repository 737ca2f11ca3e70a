//! Keeps Pods off the host's network.

use k8s_openapi::api::core::v1::Pod;
use postern_sdk::{Backend, Capability, Verdict};

const SEEN_BY: &str = "example.com/seen-by";

fn main() -> std::process::ExitCode {
    let mut network = Capability::new("network");
    network
        .when::<Pod>()
        .mutate(async |request| {
            let seen_by = format!("{},rust", request.annotation(SEEN_BY).unwrap_or_default());
            request.set_annotation(SEEN_BY, seen_by);
            Ok(())
        })
        .named("sign")
        .validate(async |request| {
            Ok(match request.object().spec.as_ref().and_then(|spec| spec.host_network) {
                Some(true) => Verdict::deny("the host's network is off limits"),
                _ => Verdict::approve(),
            })
        })
        .named("no-host-network");
    Backend::new("rust").capability(network).run()
}
