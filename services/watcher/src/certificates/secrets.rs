//! Reads a module's Secrets, and writes them by compare-and-set.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::{Api, ResourceExt};
use postern_pki::{ANNOTATION_PREFIX, Slot, Stored};

use crate::install::{Fault, MANAGER, Owner};

pub(super) struct Secrets {
    pub(super) api: Api<Secret>,
    pub(super) prefix: String,
}

impl Secrets {
    pub(super) async fn get(&self, slot: &Slot) -> Result<Option<Secret>, Fault> {
        Ok(self.api.get_opt(&slot.secret(&self.prefix)).await?)
    }

    /// Conflicts unless the Secret is still as it was `found`. Says whether there was anything to do.
    pub(super) async fn put(
        &self,
        slot: &Slot,
        found: Option<&Secret>,
        stored: &Stored,
        owner: &Owner,
    ) -> Result<bool, Fault> {
        let name = slot.secret(&self.prefix);
        let blank = || {
            let kind = if *slot == Slot::Token { "Opaque" } else { "kubernetes.io/tls" };
            let mut secret = Secret { type_: Some(kind.to_owned()), ..Secret::default() };
            secret.metadata.name = Some(name.clone());
            secret
        };
        let secret = filled(found.cloned().unwrap_or_else(blank), stored, owner);
        match found {
            None => self.create(&name, &secret).await?,
            Some(found) if *found == secret => return Ok(false),
            Some(found) if found.immutable == Some(true) && found.data != secret.data => {
                let same =
                    Preconditions { resource_version: found.resource_version(), uid: found.uid() };
                self.api.delete(&name, &DeleteParams::default().preconditions(same)).await?;
                self.create(&name, &filled(blank(), stored, owner)).await?;
            }
            Some(_) => {
                let params = PostParams { field_manager: Some(MANAGER.to_owned()), dry_run: false };
                self.api.replace(&name, &params, &secret).await?;
            }
        }
        Ok(true)
    }

    /// RBAC cannot limit a POST by name, but can an apply. Under a manager's name that nobody else
    /// has, an apply conflicts with whatever another replica has put there first.
    async fn create(&self, name: &str, secret: &Secret) -> Result<(), Fault> {
        let params = PatchParams::apply(&format!("{MANAGER}-{:x}", fastrand::u64(..)));
        self.api.patch(name, &params, &Patch::Apply(secret)).await?;
        Ok(())
    }
}

pub(super) fn content(secret: &Secret) -> Stored {
    let note = |(key, value): (&String, &String)| {
        Some((key.strip_prefix(ANNOTATION_PREFIX)?.to_owned(), value.clone()))
    };
    Stored {
        data: secret
            .data
            .iter()
            .flatten()
            .map(|(key, file)| (key.clone(), file.0.clone()))
            .collect(),
        notes: secret.annotations().iter().filter_map(note).collect(),
    }
}

/// Keeps the labels and annotations of others.
fn filled(mut secret: Secret, stored: &Stored, owner: &Owner) -> Secret {
    let files = stored.data.iter().map(|(key, file)| (key.clone(), ByteString(file.clone())));
    secret.data = Some(files.collect());
    let notes = stored
        .notes
        .iter()
        .map(|(key, value)| (format!("{ANNOTATION_PREFIX}{key}"), value.clone()));
    secret.annotations_mut().retain(|key, _| !key.starts_with(ANNOTATION_PREFIX));
    secret.annotations_mut().extend(notes);
    for (key, value) in owner.labels() {
        secret.labels_mut().insert(key, value);
    }
    owner.adopt(&mut secret.metadata);
    secret
}
