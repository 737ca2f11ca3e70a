//! The module's backend.

use k8s_openapi::api::core::v1::Pod;
use postern_sdk::{Backend, Capability, DynamicObject, Verdict};

/// Decoding an object makes many small allocations, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn pods() -> Capability {
    let mut pods = Capability::new("pods");
    pods.when::<Pod>()
        .mutate(async |request| {
            request.set_label("example.com/admitted", "true");
            Ok(())
        })
        .named("label");
    // Pods, and Deployments, Jobs and the others that make them.
    pods.when_kind("workloads")
        .validate(async |request| Ok(pinned_images(request.object())))
        .named("pinned-images");
    pods
}

fn pinned_images(workload: &DynamicObject) -> Verdict {
    // Each kind has some of these fields on the way to its Pod's spec.
    let fields = ["spec", "jobTemplate", "spec", "template", "spec"];
    let spec = fields.iter().fold(&workload.data, |it, field| it.get(field).unwrap_or(it));
    let groups = ["containers", "initContainers", "ephemeralContainers"];
    let containers = groups.iter().filter_map(|group| spec[group].as_array()).flatten();
    let mut images = containers.filter_map(|container| container["image"].as_str());
    match images.find(|image| image.ends_with(":latest")) {
        Some(image) => Verdict::deny(format!("{image} uses the tag latest")),
        None => Verdict::approve(),
    }
}

fn main() -> std::process::ExitCode {
    Backend::new("backend").capability(pods()).run()
}
