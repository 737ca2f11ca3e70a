//! An operator for Websites: each gets a ConfigMap and a Deployment, and holds its host name in the
//! store until it is deleted. `website-operator crd` prints the definition to install first.

mod children;
mod website;

use std::io::stdout;
use std::process::ExitCode;
use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, Patch, PatchParams};
use kube::{CustomResourceExt, ResourceExt};
use postern_sdk::{Backend, Capability, Event, Next, Request, Result, Run, Schedule, Verdict};
use serde_json::json;

use website::{Website, WebsiteStatus};

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == "crd") {
        let printed = serde_json::to_writer_pretty(stdout(), &Website::crd());
        return printed.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    Backend::new("website-operator").capability(websites()).run()
}

fn websites() -> Capability {
    let mut websites = Capability::new("websites")
        .with_crd(Website::crd())
        .with_store()
        .needs::<ConfigMap>(&["get", "create", "patch"])
        .needs::<Deployment>(&["get", "create", "patch"])
        .needs_subresource::<Website>("status", &["patch"]);
    websites
        .when::<Website>()
        .is_created_or_updated()
        .mutate(async |request| {
            request.object_mut().spec.replicas.get_or_insert(1);
            Ok(())
        })
        .named("defaults")
        .validate(check_host)
        .named("host")
        .reconcile(reconcile)
        .finalize(release_host)
        .finalizer("example.postern.dev/host");
    websites.schedule(Schedule::every("census", Duration::from_secs(60)), census);
    websites
}

/// The store's key for a Website's host, and the value that says it is this Website's.
fn claim(site: &Website) -> (String, String) {
    let owner = format!("{}/{}", site.namespace().unwrap_or_default(), site.name_any());
    (format!("hosts/{}", site.spec.host.to_lowercase()), owner)
}

/// Only advises of a taken host: an allowed request may still fail, so it must claim nothing.
async fn check_host(request: &Request<Website>) -> Result<Verdict> {
    let site = request.object();
    if let Some(old) = request.old_object()? {
        let same = old.spec.host == site.spec.host;
        return Ok(if same { Verdict::approve() } else { Verdict::deny("the host cannot change") });
    }
    let (key, owner) = claim(site);
    Ok(match request.store().get(&key).await? {
        Some(other) if other != owner => {
            Verdict::deny_with_code(409, format!("{} belongs to {other}", site.spec.host))
        }
        _ => Verdict::approve(),
    })
}

async fn reconcile(event: &Event<Website>) -> Result<Next> {
    let (site, store, client) = (event.object(), event.store(), event.client().await?);
    if site.metadata.deletion_timestamp.is_some() {
        return Ok(Next::Done);
    }
    let (key, owner) = claim(site);
    store.compare_and_set(&key, None, Some(&owner)).await?;
    let (phase, ready_replicas) = if store.get(&key).await? == Some(owner) {
        let ready = children::apply(&client, site).await?;
        (if ready >= site.spec.replicas.unwrap_or(1) { "Ready" } else { "Progressing" }, ready)
    } else {
        ("HostTaken", 0)
    };
    let observed_generation = site.metadata.generation;
    let status = WebsiteStatus { observed_generation, phase: phase.into(), ready_replicas };
    if site.status.as_ref() != Some(&status) {
        let api = Api::<Website>::namespaced(client, &site.namespace().unwrap_or_default());
        let patch = Patch::Merge(json!({"status": status}));
        api.patch_status(&site.name_any(), &PatchParams::default(), &patch).await?;
        tracing::info!(website = site.name_any(), phase, "status changed");
    }
    // Nothing watches the children, so look again: soon while they start, else to repair drift.
    Ok(Next::AgainAfter(Duration::from_secs(if phase == "Ready" { 300 } else { 2 })))
}

async fn release_host(event: &Event<Website>) -> Result<Next> {
    let (key, owner) = claim(event.object());
    event.store().compare_and_set(&key, Some(&owner), None).await?;
    Ok(Next::Done)
}

/// Leaves a count for `postern store get websites census`.
async fn census(run: &Run) -> Result {
    let hosts = run.store().list("hosts/").await?.len();
    Ok(run.store().set("census", &format!("{hosts} hosts at {}", run.due())).await?)
}
