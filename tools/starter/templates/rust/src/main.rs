//! The module's backend.

use k8s_openapi::api::core::v1::Pod;
use postern_sdk::{Backend, Capability, Verdict};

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
        .named("label")
        .validate(async |request| Ok(pinned_images(request.object())))
        .named("pinned-images");
    pods
}

fn pinned_images(pod: &Pod) -> Verdict {
    let Some(spec) = &pod.spec else { return Verdict::approve() };
    let usual = spec.containers.iter().chain(spec.init_containers.iter().flatten());
    let ephemeral = spec.ephemeral_containers.iter().flatten();
    let mut images = usual.map(|it| &it.image).chain(ephemeral.map(|it| &it.image)).flatten();
    match images.find(|image| image.ends_with(":latest")) {
        Some(image) => Verdict::deny(format!("{image} uses the tag latest")),
        None => Verdict::approve(),
    }
}

fn main() -> std::process::ExitCode {
    Backend::new("backend").capability(pods()).run()
}
