//! Applies a subject's children, and deletes those that it no longer wants.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use http::Method;
use postern_core::Child;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tonic::Status;

use super::grant::{Grant, is_owning};
use super::ownership::{OWNER_LABEL, Owner};
use super::roles::RBAC;
use super::{Service, failure, until_unopposed};
use crate::watches::{Key, Object, Resource, escape};

const MOST_CHILDREN: usize = 5000;
const REMEMBERED: usize = 65_536;

/// A group, a kind and a key.
type Id = (String, String, Key);

struct Wanted {
    resource: Arc<Resource>,
    key: Key,
    object: Value,
}

/// The digests of recent applies, each with the version that it left. To repeat one on that version
/// would change nothing, yet call every webhook.
#[derive(Default)]
pub(super) struct Applied(Mutex<HashMap<Arc<str>, [u8; 32]>>);

impl Applied {
    fn holds(&self, object: &Value, live: &Object) -> bool {
        self.digests().get(&live.uid) == Some(&digest(object, live))
    }

    fn remember(&self, object: &Value, live: &Object) {
        let mut digests = self.digests();
        if digests.len() >= REMEMBERED {
            digests.clear();
        }
        digests.insert(live.uid.clone(), digest(object, live));
    }

    fn digests(&self) -> MutexGuard<'_, HashMap<Arc<str>, [u8; 32]>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn digest(object: &Value, live: &Object) -> [u8; 32] {
    Sha256::digest(format!("{} {object}", live.version)).into()
}

fn id(resource: &Resource, key: &Key) -> Id {
    (resource.group.clone(), resource.kind.clone(), key.clone())
}

impl Service {
    pub(super) async fn set_children(
        &self,
        grant: &Grant,
        sent: &[Bytes],
    ) -> Result<Vec<Bytes>, Status> {
        let Grant { subject, resource, .. } = grant;
        let reference = json!({
            "apiVersion": resource.api_version(), "kind": resource.kind, "name": subject.name,
            "uid": subject.uid, "controller": true, "blockOwnerDeletion": true,
        });
        let (module, binding) = (grant.module_name().to_owned(), subject.binding.clone());
        let owner = Owner { reference, module, binding };
        let wanted = self.read_children(grant, &owner, sent).await?;
        self.check_roles(grant, &owner, &wanted).await?;
        let live = self.read_subject(grant).await?;
        let mut marked = self.marked_children(grant).await?;
        let (mut children, mut conflicts) = (Vec::new(), Vec::new());
        for child in &wanted {
            // A list may have it in another version of its kind.
            let listed = marked.remove(&id(&child.resource, &child.key));
            let listed = listed.filter(|(at, _)| *at == child.resource).map(|(_, object)| object);
            let apply = |tries| {
                let listed = listed.as_ref().filter(|_| tries == 0);
                self.apply_child(grant, &owner, child, listed, live.terminating)
            };
            match until_unopposed(apply).await? {
                Ok(json) => children.push(json),
                Err(rival) => {
                    conflicts.push(format!("the {} {} {rival}", child.resource.kind, child.key))
                }
            }
        }
        // What an earlier spec did not want, the present one may. Its own delivery decides.
        let is_current = subject.generation == 0 || live.generation() <= Some(subject.generation);
        if is_current && !live.terminating {
            for (resource, listed) in marked.values() {
                until_unopposed(|tries| self.delete_child(&owner, resource, listed, tries > 0))
                    .await?;
            }
        }
        if conflicts.is_empty() {
            return Ok(children);
        }
        let more = conflicts.split_off(conflicts.len().min(5)).len();
        conflicts.extend((more > 0).then(|| format!("so with {more} more")));
        let message = format!(
            "{}; it is left alone. Delete it, or choose another name",
            conflicts.join("; ")
        );
        self.events.record(
            grant,
            true,
            "ChildConflict",
            &format!("{}: {message}", subject.binding),
        );
        Err(Status::failed_precondition(message))
    }

    /// Checks them all before any is written.
    async fn read_children(
        &self,
        grant: &Grant,
        owner: &Owner,
        sent: &[Bytes],
    ) -> Result<Vec<Wanted>, Status> {
        if sent.len() > MOST_CHILDREN {
            return Err(Status::invalid_argument(format!(
                "an owner may have {MOST_CHILDREN} children"
            )));
        }
        let (mut wanted, mut seen) = (Vec::new(), HashSet::new());
        for (index, json) in sent.iter().enumerate() {
            let invalid =
                |fault: String| Status::invalid_argument(format!("children[{index}]: {fault}"));
            let child = Child::read(json, &grant.subject.namespace).map_err(invalid)?;
            grant.check_child(&child)?;
            let Child { group, version, kind, namespace, name, .. } = &child;
            let (resource, key) =
                (self.kinds.require(group, version, kind).await?, Key::new(namespace, name));
            let fault = match (resource.namespaced, namespace.is_empty()) {
                (true, true) => Some("needs a metadata.namespace, since its owner has none"),
                (false, false) => {
                    Some("is cluster-scoped, so neither it nor its owner may have a namespace")
                }
                _ if [".", ".."].contains(&name.as_str()) => Some("has no valid name"),
                _ => (!seen.insert(id(&resource, &key))).then_some("is there twice"),
            };
            if let Some(fault) = fault {
                return Err(invalid(format!("the {kind} {name} {fault}")));
            }
            wanted.push(Wanted { resource, key, object: owner.claim(&child).map_err(invalid)? });
        }
        Ok(wanted)
    }

    /// Refuses a role, or the binding of one, that would pass on the watcher's own rights.
    async fn check_roles(
        &self,
        grant: &Grant,
        owner: &Owner,
        wanted: &[Wanted],
    ) -> Result<(), Status> {
        let (grantable, all) =
            (grant.grantable(), wanted.iter().filter(|it| it.resource.group == RBAC));
        for Wanted { resource, key, object } in all.clone() {
            let lack = if !resource.kind.ends_with("Binding") {
                (!grantable.covers(&resource.plural, &key.name, object))
                    .then(|| "each right that it has".to_owned())
            } else if let Some((kind, at)) = grantable.unbound_role(&key.namespace, object) {
                // A role among the children is checked in its turn, but another may have its name.
                let is_own = match all.clone().find(|it| it.resource.kind == kind && it.key == at) {
                    Some(role) => (self.look_up(&role.resource, &at).await?)
                        .is_none_or(|live| owner.rival(&live, |_| false).is_none()),
                    None => false,
                };
                (!is_own).then(|| format!("`bind` on the {kind} {}", at.name))
            } else {
                None
            };
            if let Some(lack) = lack {
                return Err(Status::permission_denied(format!(
                    "{} may not apply the {} {key}; the Module's `rbac` must name {lack}",
                    owner.binding, resource.kind
                )));
            }
        }
        Ok(())
    }

    /// The objects of the owned kinds that carry the subject's label.
    async fn marked_children(
        &self,
        grant: &Grant,
    ) -> Result<BTreeMap<Id, (Arc<Resource>, Object)>, Status> {
        let Grant { subject, key, .. } = grant;
        let query = format!("labelSelector={}", escape(&format!("{OWNER_LABEL}={}", subject.uid)));
        let (mut marked, mut listed) = (BTreeMap::new(), HashSet::new());
        for kind in grant.owned().collect::<Vec<_>>() {
            let Some(resource) = self.kinds.find(kind).await? else { continue };
            let is_in_reach = resource.namespaced || key.namespace.is_empty();
            if is_in_reach && listed.insert((&kind.group, &kind.kind)) {
                let objects = self.api().select(&resource, &key.namespace, &query).await;
                let verb = format!("list the {} of", resource.plural);
                for object in objects.map_err(|it| failure(&verb, &grant.resource, key, &it))? {
                    marked.insert(id(&resource, &object.key), (resource.clone(), object));
                }
            }
        }
        Ok(marked)
    }

    /// The child as it now is, or else who holds its name.
    async fn apply_child(
        &self,
        grant: &Grant,
        owner: &Owner,
        Wanted { resource, key, object }: &Wanted,
        listed: Option<&Object>,
        is_owner_going: bool,
    ) -> Result<Result<Bytes, String>, Status> {
        let read = if listed.is_none() { self.look_up(resource, key).await? } else { None };
        let live = listed.or(read.as_ref());
        let exists = |binding: &str| is_owning(&self.context.backends, binding);
        if let Some(rival) = live.and_then(|live| owner.rival(live, exists)) {
            return Ok(Err(rival));
        }
        let mut body = object.clone();
        match live {
            Some(live)
                if is_owner_going || live.terminating || self.applied.holds(object, live) =>
            {
                return Ok(Ok(live.json.clone()));
            }
            None if is_owner_going => return Ok(Ok(object.to_string().into())),
            // The apply holds only for what was judged above. One that creates ignores the version,
            // which no object that has come meanwhile can have.
            Some(live) => body["metadata"]["resourceVersion"] = json!(live.version),
            None => body["metadata"]["resourceVersion"] = json!("1"),
        }
        let manager = grant.field_manager();
        let path = format!("{}?force=true&fieldManager={}", resource.path(key), escape(&manager));
        let answer = self.api().apply(&path, &body).await;
        let answer = answer.map_err(|error| failure("apply", resource, key, &error))?;
        let stored = Object::read(resource, &String::from_utf8_lossy(&answer))
            .map_err(Status::unavailable)?;
        self.applied.remember(object, &stored);
        Ok(Ok(stored.json))
    }

    async fn delete_child(
        &self,
        owner: &Owner,
        resource: &Resource,
        listed: &Object,
        has_changed: bool,
    ) -> Result<(), Status> {
        let read = if has_changed { self.look_up(resource, &listed.key).await? } else { None };
        let live = if has_changed { read.as_ref() } else { Some(listed) };
        let is_due =
            |it: &&Object| it.uid == listed.uid && !it.terminating && owner.has_applied(it);
        let Some(Object { key, uid, version, .. }) = live.filter(is_due) else { return Ok(()) };
        let preconditions = json!({"uid": uid, "resourceVersion": version});
        let options = json!({"preconditions": preconditions, "propagationPolicy": "Background"});
        match self.api().send(Method::DELETE, &resource.path(key), &options).await {
            Err(error) if error.code != 404 => Err(failure("delete", resource, key, &error)),
            _ => Ok(()),
        }
    }
}
