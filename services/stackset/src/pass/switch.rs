//! Carries out a traffic decision: prescaling targets first, then the segments.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::{Value, json};

use super::{
    Cluster, Failure, Pass,
    report::{SEGMENTS_FAILED, prescaling_status},
};
use crate::{
    children::segment,
    object::{Kind, put},
    traffic::{
        self, Hold, Weights,
        segments::{self, Claim, Move},
    },
};

impl<C: Cluster> Pass<'_, C> {
    /// The actual weights at the start of the pass. A status can be lost, as in a restore from
    /// backup. The segments then still say who serves.
    pub fn present_weights(&self) -> Weights {
        let recorded: Weights = self.set.actual_weights().collect();
        if recorded.values().any(|weight| *weight > 0.0) {
            return recorded;
        }
        let width =
            |index| segment::ranges(self.family(index)).map_or(0, |ranges| ranges.hull().width());
        self.names
            .iter()
            .enumerate()
            .map(|(index, name)| (name.clone(), f64::from(width(index))))
            .collect()
    }

    /// Says whether every segment now has its range.
    pub async fn switch_traffic(&mut self, actual: &Weights) -> bool {
        let (policy, now) = (self.policy(), self.writer.now);
        let desired = self.set.desired_weights().collect();
        for (standing, member) in self.standings.iter_mut().zip(&self.members) {
            standing.faulty |= member.blocked;
        }
        self.hold = traffic::weigh(&mut self.standings, &desired, actual, policy, now).err();
        for index in 0..self.members.len() {
            self.save_target(index).await;
        }
        let outcome = self.move_segments().await;
        let sound = outcome.is_ok();
        traffic::settle(&mut self.standings, sound && self.hold.is_none(), policy, now);
        if let Err(failure) = outcome {
            self.fail(SEGMENTS_FAILED, failure);
        }
        sound
    }

    /// Saves a new target before any Pod is asked for. After a restart those Pods would count as
    /// load, and raise the target.
    async fn save_target(&mut self, index: usize) {
        let member = &mut self.members[index];
        let target = prescaling_status(self.standings[index].prescaling);
        let saved = member.stack.status.as_ref().map(|status| &status.prescaling_status);
        let is_saved = saved.is_some_and(|saved| {
            saved.replicas == target.replicas
                && saved.desired_traffic_weight == target.desired_traffic_weight
        });
        if !target.active || is_saved {
            return;
        }
        let mut status = member.object.at("/status").clone();
        put(&mut status, "/prescalingStatus", json!(target));
        put(&mut status, "/conditions", json!(self.writer.conditions(&member.object)));
        match self.writer.set_status(Kind::Stack, &member.object, status).await {
            // The spec may have changed meanwhile, which is for the next pass to look at.
            Ok(Some(written)) if written.at("/spec") != member.object.at("/spec") => {
                member.block("FailedUpdateStackStatus", Failure::Stale)
            }
            Ok(written) => written.into_iter().for_each(|written| member.refresh(written)),
            Err(failure) => member.block("FailedUpdateStackStatus", failure),
        }
    }

    async fn move_segments(&mut self) -> Result<(), Failure> {
        let mut claims = Vec::new();
        for (index, (standing, member)) in self.standings.iter().zip(&self.members).enumerate() {
            let ranges = segment::ranges(self.family(index)).map_err(Failure::Impossible)?;
            let weight = if self.hold.is_none() { standing.desired } else { standing.actual };
            let (name, uid) = (&standing.name, member.stack.uid());
            claims.push(Claim { name, uid, ranges, before: standing.actual, weight });
        }
        self.refuse_gaps(&claims).map_err(Failure::Impossible)?;
        let moves = segments::plan(&claims).map_err(Failure::Impossible)?;
        // Only a repair backs off, never a switch.
        let mut repair = unchanged_weights(&claims);
        let now = self.writer.now;
        if let Some(until) =
            repair.and_then(|weights| self.writer.memory.layout_pause(weights, now))
            && !moves.is_empty()
        {
            self.writer.wake_at(until);
            return Err(Failure::Stale);
        }
        for Move { stack: index, range } in moves {
            for kind in
                segment::KINDS.into_iter().filter(|kind| self.settings.support.covers(*kind))
            {
                let family = self.family(index);
                let child = segment::child(family, kind, Some(range));
                let outcome = match segment::shift(family, &child, range) {
                    Ok(Some(write)) => self.write_child(index, &child, write).await.inspect(|()| {
                        if let Some(weights) = repair.take() {
                            self.writer.memory.repaired_layout(weights, now);
                        }
                    }),
                    Ok(None) => Ok(()),
                    Err(message) => Err(Failure::Impossible(message)),
                };
                outcome.inspect_err(|failure| {
                    self.members[index].fail(child.failure, failure.clone())
                })?;
            }
        }
        Ok(())
    }

    /// A Stack from before the StackSet had segments has none. Requests that the others give
    /// up for it would match nothing.
    fn refuse_gaps(&self, claims: &[Claim]) -> Result<(), String> {
        let segments_serve = self.set.spec.routing.external_ingress.is_none()
            && claims.iter().any(|claim| !claim.ranges.hull().is_empty());
        let unreachable = claims.iter().zip(&self.members).find(|(claim, member)| {
            claim.weight > claim.before && !member.stack.spec.routing.has_segments()
        });
        match unreachable.filter(|_| segments_serve) {
            Some((Claim { name, .. }, _)) => Err(format!(
                "Stack {name} has no ingress or routegroup, so its requests would be lost; add one to its spec"
            )),
            None => Ok(()),
        }
    }

    /// Writes the normalised weights back, unless that would erase a mistake before it is seen.
    pub async fn write_desired_weights(&mut self) {
        if matches!(self.hold, Some(Hold::Invalid(_) | Hold::NoStacks)) {
            return;
        }
        let serving = self.standings.iter().filter(|stack| stack.desired > 0);
        if serving
            .clone()
            .map(|stack| (stack.name.clone(), f64::from(stack.desired)))
            .eq(self.set.desired_weights())
        {
            return;
        }
        let traffic: Vec<Value> = serving
            .map(|stack| json!({"stackName": stack.name, "weight": stack.desired}))
            .collect();
        let patch = self.object.patch(
            json!({"spec": {"traffic": Some(traffic).filter(|traffic| !traffic.is_empty())}}),
        );
        match self.writer.write(Kind::StackSet, self.set.name(), patch).await {
            Ok(Some(updated)) => {
                self.writer.announce(
                    &updated,
                    "UpdatedStackSet",
                    &format!("Updated StackSet {}", updated.name()),
                );
                for (name, _) in
                    self.set.desired_weights().filter(|(name, _)| !self.names.contains(name))
                {
                    let message = format!("dropped the unknown Stack {name} from spec.traffic");
                    self.writer.warn(&updated, "FailedManageStackSet", &message);
                }
                self.object = updated;
            }
            Ok(None) => {}
            Err(failure) => self.fail("FailedManageStackSet", failure),
        }
    }
}

/// A digest of the weights, unless they are being switched.
fn unchanged_weights(claims: &[Claim]) -> Option<u64> {
    let serving = claims.iter().filter(|claim| claim.weight > 0);
    let weights: Vec<_> = serving.map(|claim| (claim.uid, claim.weight)).collect();
    let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(weights);
    claims.iter().all(|claim| claim.before == claim.weight).then_some(digest)
}
