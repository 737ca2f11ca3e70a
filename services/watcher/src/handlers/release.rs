//! Takes a module's finalizers off every object, for a module that has been removed.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use postern_backend::PEPR_FINALIZER;
use serde_json::json;

use super::claims::Record;
use super::finalizers::{is_marked_only_with, present};
use crate::install::Fault;
use crate::watches::{ApiError, DiscoveryError, Object, Resource, Watches};

const CONCURRENT_PATCHES: usize = 8;
/// For an object that keeps changing.
const ATTEMPTS: usize = 5;

/// What came of it.
#[derive(Default)]
pub struct Released {
    /// How many objects lost a finalizer.
    pub objects: usize,
    /// Those that keep Pepr's finalizer, which all Pepr modules share.
    pub shared: Vec<String>,
}

/// Removes the finalizers that the module's record names, without calling any binding, and then
/// their entries in the record. `is_own` knows the UUIDs of the module's Pepr backends.
pub async fn release_finalizers(
    watches: &Watches,
    (namespace, module): (&str, &str),
    is_own: impl Fn(&str) -> bool,
) -> Result<Released, Fault> {
    let record = Record::new(watches.api().clone(), namespace, module);
    let mut claims = record.load().await.map_err(Fault::Other)?;
    let mut released = Released::default();
    let mut done = BTreeSet::new();
    for claim in &claims {
        let Some(finalizer) = &claim.finalizer else { continue };
        let resources = match watches.discover(&claim.want().kind).await {
            Err(DiscoveryError::Missing) => Vec::new(),
            found => found.map_err(|error| Fault::Other(format!("{}: {error}", claim.kind)))?,
        };
        let shared = released.shared.len();
        for resource in &resources {
            let sweep = Sweep { watches, resource, finalizer };
            sweep
                .run(&is_own, &mut released)
                .await
                .map_err(|error| Fault::Other(error.about(resource)))?;
        }
        // A later run may know more of the module's UUIDs.
        if released.shared.len() == shared {
            done.insert(claim.clone());
        }
    }
    // The next install of the module still has to find what this one generated.
    if !done.is_empty() {
        claims.retain(|claim| !done.contains(claim));
        record.save(&claims).await.map_err(|error| Fault::Other(error.message))?;
    }
    Ok(released)
}

struct Sweep<'a> {
    watches: &'a Watches,
    resource: &'a Resource,
    finalizer: &'a str,
}

impl Sweep<'_> {
    async fn run(
        &self,
        is_own: impl Fn(&str) -> bool,
        released: &mut Released,
    ) -> Result<(), ApiError> {
        let mut pages = self.watches.api().pages(self.resource, "", "");
        while let Some(mut page) = pages.next().await? {
            page.retain(|object| {
                let Ok(head) = object.head() else { return false };
                let is_held = present(head.root()).contains(&self.finalizer);
                let is_shared =
                    self.finalizer == PEPR_FINALIZER && !is_marked_only_with(head.root(), &is_own);
                if is_held && is_shared {
                    released.shared.push(format!("the {} {}", self.resource.kind, object.key));
                }
                is_held && !is_shared
            });
            released.objects += page.len();
            let patches = stream::iter(page).map(|object| self.release(object));
            patches.buffer_unordered(CONCURRENT_PATCHES).try_collect::<()>().await?;
        }
        Ok(())
    }

    /// The version keeps the patch from undoing another's finalizer.
    async fn release(&self, mut object: Object) -> Result<(), ApiError> {
        let (api, mut attempts) = (self.watches.api(), 1..ATTEMPTS);
        loop {
            let Ok(head) = object.head() else { return Ok(()) };
            let mut others = present(head.root());
            others.retain(|name| *name != self.finalizer);
            let patch =
                json!({"metadata": {"resourceVersion": object.version, "finalizers": others}});
            match api.send(Method::PATCH, &self.resource.path(&object.key), &patch).await {
                Err(error) if error.code == 409 && attempts.next().is_some() => {}
                Err(error) if error.code != 404 => return Err(error),
                _ => return Ok(()),
            }
            let Some(newer) = api.look_up(self.resource, &object.key).await? else { return Ok(()) };
            object = newer;
        }
    }
}
