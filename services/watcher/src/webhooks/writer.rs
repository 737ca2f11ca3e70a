//! Writes a module's webhook configurations.

use std::collections::HashMap;

use kube::api::{DynamicObject, Patch, PatchParams, PostParams};
use kube::{Client, ResourceExt};
use postern_core::Phase;
use serde_json::{Value, json};

use super::configurations::{PHASES, READY, STATUS, api, postern_namespaces, resource};
use super::kinds::KnownKinds;
use super::render::Rendering;
use super::{Address, Configurations, Demand, Endpoint, NAMESPACE_LABEL, Rules, Trust};
use crate::install::{Fault, MANAGER, Owner};

/// Without it AKS edits every namespace selector, and the watcher would undo that without end.
const AKS_OPT_OUT: &str = "admissions.enforcer/disabled";

/// Keeps the two configurations of one name.
pub struct Writer {
    client: Client,
    name: String,
    endpoint: Endpoint,
    kinds: KnownKinds,
    /// The last rules, which stay while some bindings are not known.
    rules: HashMap<Phase, Rules>,
}

/// What may be done to configurations that hold no webhooks yet.
pub(super) struct Leeway {
    /// A gateway is ready, so an empty one may be filled.
    pub(super) fill: bool,
    /// A missing one may be created.
    pub(super) create: bool,
}

/// What a round of writing came to.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) writes: u64,
    pub(super) awaited: Option<String>,
}

impl Writer {
    /// Nothing is sent to the cluster yet.
    pub fn new(client: Client, name: String, endpoint: Endpoint) -> Self {
        Self { client, name, endpoint, kinds: KnownKinds::default(), rules: HashMap::new() }
    }

    /// Creates or repairs both configurations, for a gateway that the caller knows to be ready.
    /// It writes only what differs, so call it as often as is useful.
    pub async fn sync(&mut self, demand: &Demand, trust: &Trust) -> Result<(), Fault> {
        let found = Configurations::read(&self.client, &self.name).await?;
        let leeway = Leeway { fill: true, create: true };
        self.write(&found, (demand, trust), &leeway, &Owner::default()).await.map(drop)
    }

    /// Deletes both configurations.
    pub async fn remove(&self) -> Result<(), Fault> {
        Configurations::delete(&self.client, &self.name).await
    }

    /// Conflicts if a configuration is no longer as it was `found`.
    pub(super) async fn write(
        &mut self,
        found: &Configurations,
        (demand, trust): (&Demand, &Trust),
        leeway: &Leeway,
        owner: &Owner,
    ) -> Result<Outcome, Fault> {
        let unknown = self.update_rules(found, demand).await;
        let postern_namespaces = &postern_namespaces(&self.client).await?;
        let rendering = Rendering { endpoint: &self.endpoint, demand, trust, postern_namespaces };
        let mut outcome = Outcome::default();
        for (phase, rules) in PHASES.iter().filter_map(|phase| self.rules.get_key_value(phase)) {
            let (before, mut webhooks) = (found.get(*phase), rendering.webhooks(*phase, rules));
            let mut awaited = unknown.clone();
            if !leeway.fill && found.webhooks(*phase).is_empty() && !webhooks.is_empty() {
                (webhooks, awaited) = (Vec::new(), Some("no gateway is ready".to_owned()));
            }
            let status = awaited.as_deref().unwrap_or(READY);
            let after = self.filled(*phase, before, (webhooks, status), owner);
            let api = api(&self.client, *phase);
            match before {
                Some(before)
                    if *before == after || before.metadata.deletion_timestamp.is_some() => {}
                // Unlike an apply, this also removes what others have added.
                Some(_) => {
                    let params = PostParams { field_manager: Some(MANAGER.into()), dry_run: false };
                    api.replace(&self.name, &params, &after).await?;
                    outcome.writes += 1;
                }
                // RBAC cannot limit a POST by name, but can an apply.
                None if leeway.create => {
                    api.patch(&self.name, &PatchParams::apply(MANAGER), &Patch::Apply(&after))
                        .await?;
                    outcome.writes += 1;
                }
                None => awaited = Some("a configuration is missing".to_owned()),
            }
            outcome.awaited = outcome.awaited.or(awaited);
        }
        Ok(outcome)
    }

    /// Says why some bindings are not known, in which case no rule is dropped.
    async fn update_rules(&mut self, found: &Configurations, demand: &Demand) -> Option<String> {
        let mut unknown =
            demand.undescribed().map(|name| format!("the backend {name} has not been described"));
        if demand.needs_discovery()
            && let Err(fault) = self.kinds.refresh(&self.client).await
        {
            unknown = unknown.or(Some(format!("kinds cannot be discovered: {fault}")));
        }
        let kinds = self.kinds.all();
        for phase in PHASES {
            let (mut rules, last) = (demand.rules(phase, &kinds), self.rules.remove(&phase));
            if unknown.is_some() {
                rules.extend(last.unwrap_or_else(|| found.rules(phase)));
            }
            self.rules.insert(phase, rules);
        }
        unknown
    }

    fn filled(
        &self,
        phase: Phase,
        before: Option<&DynamicObject>,
        (webhooks, status): (Vec<Value>, &str),
        owner: &Owner,
    ) -> DynamicObject {
        let mut object = before.cloned().unwrap_or_else(|| DynamicObject {
            metadata: owner.as_rendered(&self.name),
            ..DynamicObject::new(&self.name, &resource(phase))
        });
        object.data = if webhooks.is_empty() { json!({}) } else { json!({"webhooks": webhooks}) };
        object.annotations_mut().insert(STATUS.to_owned(), status.to_owned());
        object.annotations_mut().insert(AKS_OPT_OUT.to_owned(), "true".to_owned());
        if let Address::Service { namespace, .. } = &self.endpoint.address {
            object.labels_mut().insert(NAMESPACE_LABEL.to_owned(), namespace.clone());
        }
        owner.adopt(&mut object.metadata);
        object
    }
}
