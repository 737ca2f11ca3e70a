//! The rules of `../RULES.md`, on the Rust SDK.

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec, SeccompProfile, SecurityContext};
use postern_sdk::{Backend, Capability, Verdict};

/// Decoding an object makes many small allocations, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Rule = fn(&PodSpec) -> bool;

const RULES: [(&str, Rule, &str); 9] = [
    ("no-privileged", no_privileged, "Privileged containers are not allowed"),
    (
        "no-host-namespaces",
        no_host_namespaces,
        "Host network, PID and IPC namespaces are not allowed",
    ),
    ("no-host-path", no_host_path, "hostPath volumes are not allowed"),
    ("run-as-non-root", run_as_non_root, "Containers must set runAsNonRoot to true"),
    ("drop-all-capabilities", drop_all_capabilities, "Containers must drop ALL capabilities"),
    (
        "no-privilege-escalation",
        no_privilege_escalation,
        "Containers must set allowPrivilegeEscalation to false",
    ),
    ("allowed-registries", allowed_registries, "Images must come from an allowed registry"),
    ("pinned-images", pinned_images, "Images must have a digest or a tag other than latest"),
    ("resource-limits", resource_limits, "Containers must set cpu and memory limits"),
];

fn main() -> std::process::ExitCode {
    let mut pods = Capability::new("workload");
    pods.when::<Pod>()
        .is_created_or_updated()
        .mutate(async |request| {
            request.set_label("example.com/admitted", "true");
            Ok(())
        })
        .named("add-label")
        .mutate(async |request| {
            let spec = request.object_mut().spec.get_or_insert_default();
            let profile = SeccompProfile { type_: "RuntimeDefault".into(), ..Default::default() };
            spec.security_context.get_or_insert_default().seccomp_profile.get_or_insert(profile);
            Ok(())
        })
        .named("default-seccomp");
    for (name, holds, message) in RULES {
        pods.when::<Pod>()
            .validate(async move |request| {
                Ok(require(request.object().spec.as_ref().is_none_or(holds), message))
            })
            .named(name);
    }
    pods.when::<Pod>()
        .validate(async |request| {
            let has = |key| request.label(key).is_some_and(|value| !value.is_empty());
            Ok(require(has("app") && has("team"), "Pods must have the labels app and team"))
        })
        .named("required-labels");
    Backend::new("workload").capability(pods).run()
}

fn require(holds: bool, message: &str) -> Verdict {
    if holds { Verdict::approve() } else { Verdict::deny(message) }
}

fn lasting(spec: &PodSpec) -> impl Iterator<Item = &Container> {
    spec.containers.iter().chain(spec.init_containers.iter().flatten())
}

fn contexts(spec: &PodSpec) -> impl Iterator<Item = Option<&SecurityContext>> {
    let ephemeral = spec.ephemeral_containers.iter().flatten().map(|it| &it.security_context);
    lasting(spec).map(|it| &it.security_context).chain(ephemeral).map(Option::as_ref)
}

fn images(spec: &PodSpec) -> impl Iterator<Item = &str> {
    let ephemeral = spec.ephemeral_containers.iter().flatten().map(|it| &it.image);
    lasting(spec).map(|it| &it.image).chain(ephemeral).map(|it| it.as_deref().unwrap_or_default())
}

fn no_privileged(spec: &PodSpec) -> bool {
    contexts(spec).flatten().all(|it| it.privileged != Some(true))
}

fn no_host_namespaces(spec: &PodSpec) -> bool {
    ![spec.host_network, spec.host_pid, spec.host_ipc].contains(&Some(true))
}

fn no_host_path(spec: &PodSpec) -> bool {
    spec.volumes.iter().flatten().all(|it| it.host_path.is_none())
}

fn run_as_non_root(spec: &PodSpec) -> bool {
    let of_pod = spec.security_context.as_ref().and_then(|it| it.run_as_non_root);
    contexts(spec).all(|it| it.and_then(|it| it.run_as_non_root).or(of_pod) == Some(true))
}

fn drop_all_capabilities(spec: &PodSpec) -> bool {
    contexts(spec).all(|context| {
        let dropped = context.and_then(|it| it.capabilities.as_ref()?.drop.as_ref());
        dropped.into_iter().flatten().any(|name| name == "ALL")
    })
}

fn no_privilege_escalation(spec: &PodSpec) -> bool {
    contexts(spec).all(|it| it.and_then(|it| it.allow_privilege_escalation) == Some(false))
}

fn allowed_registries(spec: &PodSpec) -> bool {
    let registries = ["registry.example.com/", "mirror.example.com/"];
    images(spec).all(|image| registries.iter().any(|it| image.starts_with(it)))
}

fn pinned_images(spec: &PodSpec) -> bool {
    let is_pinned = |(_, tag): (_, &str)| !(tag.is_empty() || tag.contains('/') || tag == "latest");
    images(spec).all(|it| it.contains("@sha256:") || it.rsplit_once(':').is_some_and(is_pinned))
}

fn resource_limits(spec: &PodSpec) -> bool {
    lasting(spec).all(|container| {
        let limits = container.resources.as_ref().and_then(|it| it.limits.as_ref());
        limits.is_some_and(|it| it.contains_key("cpu") && it.contains_key("memory"))
    })
}
