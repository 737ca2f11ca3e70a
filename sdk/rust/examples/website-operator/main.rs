//! An operator for Websites: each gets a ConfigMap and a Deployment, and holds its host name in the
//! store until it is deleted.

mod children;
mod website;

use std::process::ExitCode;
use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{CustomResourceExt, ResourceExt};
use postern_sdk::{
    Backend, Capability, Event, EventType, Next, Request, Result, Run, Schedule, Verdict,
};

use website::{Website, WebsiteStatus};

fn main() -> ExitCode {
    Backend::new("website-operator").capability(websites()).run()
}

fn websites() -> Capability {
    let mut websites = Capability::new("websites").defines(Website::crd()).with_store();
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
        .owns::<ConfigMap>()
        .owns::<Deployment>()
        .writes_status()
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

/// Runs when the Website or one of its children changes.
async fn reconcile(event: &Event<Website>) -> Result<Next> {
    let (site, store) = (event.object(), event.store());
    if site.metadata.deletion_timestamp.is_some() {
        return Ok(Next::Done);
    }
    let (key, owner) = claim(site);
    store.compare_and_set(&key, None, Some(&owner)).await?;
    if store.get(&key).await? != Some(owner) {
        event.update_status(WebsiteStatus::of(site, "HostTaken", 0)).await?;
        event.record_event(EventType::Warning, "HostTaken", "another Website has the host").await?;
        // Nothing tells when the host comes free.
        return Ok(Next::AgainAfter(Duration::from_secs(10)));
    }
    let (_, server) = event.apply_children(children::of(site)?).await?;
    let ready = server.status.and_then(|status| status.ready_replicas).unwrap_or(0);
    let phase = if ready >= site.spec.replicas.unwrap_or(1) { "Ready" } else { "Progressing" };
    event.update_status(WebsiteStatus::of(site, phase, ready)).await?;
    tracing::info!(website = site.name_any(), phase, "reconciled");
    Ok(Next::Done)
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
