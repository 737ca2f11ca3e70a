//! What would be written because of one trigger.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use postern_core::Handled;

use super::{Preview, Rule};
use crate::effect::{Change, Effect, Named};
use crate::handlers::generate::mark::{Mark, Trigger};
use crate::handlers::generate::{Desired, Origin, Output, forecast};
use crate::watches::{Object, Resource};

const WITHHELD: &str = "the cause is withheld, since it may quote the Secret";

/// An object that a binding asks for, and the one that has its name now.
struct Request {
    desired: Desired,
    live: Option<Arc<Object>>,
}

/// One trigger, and what has been generated for it.
struct Case<'a> {
    preview: &'a Preview,
    resource: &'a Resource,
    object: &'a Object,
    outputs: &'a [Output],
}

impl Preview {
    /// `answers` are those of the previewed bindings that the trigger is for, unless it is going or gone.
    pub(crate) async fn effects(
        &self,
        resource: &Resource,
        object: &Object,
        answers: Option<&[(Arc<str>, Handled)]>,
    ) -> Vec<Effect> {
        let name = [&*resource.group, &resource.kind, &object.key.namespace, &object.key.name];
        let generated = self.generated.get(&name.map(String::from));
        generated.inspect(|it| it.is_visited.store(true, Ordering::Relaxed));
        // The watcher waits until such a trigger is gone.
        let Some(answers) = answers else { return Vec::new() };
        let outputs = generated.map_or(&[][..], |it| &it.outputs);
        let case = Case { preview: self, resource, object, outputs };
        let mut asked = Vec::new();
        for (id, handled) in answers {
            if let Some(rule) = self.rules.get(id) {
                asked.push((id, rule, case.requests(id, rule, handled).await));
            }
        }
        case.settle(&asked)
    }
}

type Asked<'a> = (&'a Arc<str>, &'a Rule, Result<Vec<Request>, String>);

impl Case<'_> {
    fn trigger(&self, id: &Arc<str>, mark: Option<Mark>) -> Trigger {
        let resource = self.preview.version_for(id, self.resource).unwrap_or(self.resource);
        let origin = Origin::new(id.clone(), resource, self.object.key.clone());
        Trigger::new(self.preview.whose.install(mark), origin, resource, self.object)
    }

    async fn requests(
        &self,
        id: &Arc<str>,
        rule: &Rule,
        handled: &Handled,
    ) -> Result<Vec<Request>, String> {
        let mut requests = Vec::new();
        if self.trigger(id, Mark::on(self.resource, self.object)).stems_from_own_rule() {
            return Ok(requests);
        }
        match handled {
            Handled::Done { generated, .. } => {
                for json in generated {
                    requests.push(self.request(id, rule, json).await?);
                }
            }
            Handled::Skipped(_) | Handled::Exempt(_) => {}
            Handled::Failed(cause) | Handled::FailedPermanently(cause) => return Err(cause.clone()),
        }
        Ok(requests)
    }

    async fn request(&self, id: &Arc<str>, rule: &Rule, json: &Bytes) -> Result<Request, String> {
        let resource = rule.resource.as_ref().map_err(String::clone)?;
        let desire = |mark| Desired::new(json, resource, &rule.generates, &self.trigger(id, mark));
        let desired = desire(None)?;
        let is_it = |it: &&Output| it.resource == *resource && desired.is(it);
        let live = match self.outputs.iter().find(is_it) {
            Some(output) => Some(output.object.clone()),
            None => (self.preview.watches.api().look_up(resource, &desired.key).await)
                .map_err(|error| format!("cannot read {}: {error}", desired.mark.object))?
                .map(Arc::new),
        };
        match live.as_ref().and_then(|live| Mark::on(resource, live)) {
            Some(mark) => Ok(Request { desired: desire(Some(mark))?, live }),
            None => Ok(Request { desired, live }),
        }
    }

    fn settle(&self, asked: &[Asked<'_>]) -> Vec<Effect> {
        let trigger = Named::new(self.resource, &self.object.key);
        let is_secret = self.resource.is_core("Secret");
        let still_wants = |holder: &str, desired: &Desired| {
            let is_it = |it: &Request| it.desired.key == desired.key;
            let mut own = asked.iter().filter(|(id, ..)| ***id == *holder);
            own.any(|(.., requests)| requests.as_ref().map_or(true, |it| it.iter().any(is_it)))
        };
        let mut effects = Vec::new();
        for (id, rule, requests) in asked {
            let mut add = |target, change| {
                let (rule, mode, trigger) = (Arc::clone(id), rule.mode, trigger.clone());
                effects.push(Effect { rule, mode, trigger, target, change });
            };
            if let Err(cause) = requests {
                let cause = if is_secret { WITHHELD } else { cause };
                add(trigger.clone(), Change::Fail(cause.to_owned()));
            }
            for Request { desired, live } in requests.iter().flatten() {
                let hands_over = |holder: &str| !still_wants(holder, desired);
                if let Some(change) = forecast::change(desired, live.as_deref(), hands_over) {
                    let hides = is_secret || desired.resource.is_core("Secret");
                    let change = if hides { change.without_content() } else { change };
                    add(Named::new(&desired.resource, &desired.key), change);
                }
            }
        }
        let unwanted = self.outputs.iter().filter(|output| !self.is_held(output, asked));
        effects.extend(unwanted.filter_map(|output| self.preview.retire(output, &trigger, false)));
        effects
    }

    /// Whether a rule asks for it, or has failed and may be its own, perhaps under a new name.
    fn is_held(&self, output: &Output, asked: &[Asked<'_>]) -> bool {
        let own = output.mark().rule;
        asked.iter().any(|(id, _, requests)| match requests {
            Ok(requests) => requests.iter().any(|request| request.desired.is(output)),
            Err(_) => ***id == *own || !self.preview.rules.contains_key(&*own),
        })
    }
}
