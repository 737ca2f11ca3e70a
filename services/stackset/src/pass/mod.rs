//! One pass over one StackSet: the order of its writes, and what follows when one fails.
//!
//! A pass may stop after any write. The next one, in this process or another, needs nothing but
//! what is in the cluster.

mod member;
mod memory;
mod report;
mod stacks;
mod switch;
#[cfg(test)]
mod tests;
mod write;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::ResourceExt;
use postern_cluster::Severity;

use self::member::Member;
pub use self::memory::Memory;
use crate::{
    Settings,
    api::{Stack, StackSet},
    children::Family,
    lifecycle::Lifecycle,
    object::{Kind, Object, Observed, Write},
    traffic::{Hold, Policy, Standing, deadline, reset_delay},
};

/// One namespace of a cluster, as a pass uses it.
pub trait Cluster: Sync {
    /// The newest known state of an object. It includes every answer to `write`.
    fn cached(&self, kind: Kind, name: &str) -> Option<Object>;

    /// The Stacks that the StackSet with this UID owns, sorted by name.
    fn stacks(&self, owner: &str) -> Vec<Object>;

    /// The whole object, from the API server.
    fn read(&self, kind: Kind, name: &str) -> impl Future<Output = Result<Object, Failure>> + Send;

    /// Gives the object as it is afterwards, if there is one.
    fn write(
        &self,
        kind: Kind,
        name: &str,
        write: Write,
    ) -> impl Future<Output = Result<Option<Object>, Failure>> + Send;

    fn record(&self, about: ObjectReference, severity: Severity, reason: &str, message: &str);
}

/// Why something was not done.
#[derive(Debug, Clone, PartialEq)]
pub enum Failure {
    /// The object changed meanwhile. Nobody need be told: the next pass knows better.
    Stale,
    /// The request failed, and may succeed later.
    Refused(String),
    /// No request was sent, since none can succeed until some object changes.
    Impossible(String),
}

/// A cause for a Warning and a false condition.
#[derive(Debug, Clone, PartialEq)]
struct Problem {
    reason: &'static str,
    message: String,
}

/// What a pass leaves for its caller.
#[derive(Debug, Default)]
pub struct Outcome {
    /// When time alone will change a decision.
    pub wake: Option<Timestamp>,
    /// A request failed.
    pub retry: bool,
    /// A change to an object that the StackSet does not own may end a problem.
    pub troubled: bool,
    /// Failed requests and new problems.
    pub errors: u64,
    /// The pass ended before it looked at the Stacks.
    pub aborted: bool,
    /// Each remaining Stack, for the metrics.
    pub stacks: Vec<Summary>,
    pub application: String,
}

#[derive(Debug)]
pub struct Summary {
    pub standing: Standing,
    pub ready: bool,
    pub application: String,
}

/// Reconciles one StackSet. `None` means that it is gone, going, or another controller's.
pub async fn run(
    cluster: &impl Cluster,
    settings: &Settings,
    memory: &mut Memory,
    name: &str,
    now: Timestamp,
) -> Option<Outcome> {
    let object = cluster
        .cached(Kind::StackSet, name)
        .filter(|set| settings.manages(set) && !set.is_terminating())?;
    let mut writer = write::Writer::new(cluster, memory, now);
    let set = match object.decode::<StackSet>() {
        Ok(set) => set,
        Err(message) => {
            writer.abort(&object, message).await;
            return Some(writer.finish());
        }
    };
    let mut pass = Pass {
        writer,
        settings,
        object,
        set,
        members: Vec::new(),
        standings: Vec::new(),
        names: Vec::new(),
        observed: Observed::default(),
        problems: Vec::new(),
        hold: None,
    };
    if let Err(message) = pass.reconcile().await {
        pass.writer.abort(&pass.object, message).await;
    }
    Some(pass.writer.finish())
}

struct Pass<'a, C> {
    writer: write::Writer<'a, C>,
    settings: &'a Settings,
    object: Object,
    set: StackSet,
    /// The Stacks, sorted by name. `standings` and `names` run parallel.
    members: Vec<Member>,
    standings: Vec<Standing>,
    names: Vec<String>,
    observed: Observed,
    /// The StackSet's own problems. Each Stack has its own too.
    problems: Vec<Problem>,
    hold: Option<Hold>,
}

impl<C: Cluster> Pass<'_, C> {
    /// An error means that the StackSet makes too little sense to act on.
    async fn reconcile(&mut self) -> Result<(), String> {
        self.set.spec.routing.backend_port()?;
        for object in self.writer.cluster.stacks(self.object.uid()) {
            if !object.is_terminating() {
                self.admit(object).await?;
            }
        }
        self.create_stack().await?;
        let uids: Vec<_> = self
            .members
            .iter()
            .map(|member| member.stack.uid())
            .chain([self.object.uid()])
            .collect();
        self.writer.memory.retain(&self.observed, &uids, self.writer.now);
        for index in 0..self.members.len() {
            self.point_at_copies(index).await;
        }

        self.standings =
            (0..self.members.len()).map(|index| member::standing(self.family(index))).collect();
        let before = self.present_weights();
        let segments_sound = self.switch_traffic(&before).await;
        // A Stack whose segment could not be closed may still be getting requests.
        let expired = match segments_sound {
            true => {
                self.lifecycle().expired(&self.standings, &self.set.stack_name(), self.writer.now)
            }
            false => Vec::new(),
        };
        for index in 0..self.members.len() {
            self.members[index].expired = expired.contains(&self.names[index]);
            self.write_children(index).await;
        }
        self.write_desired_weights().await;
        self.delete_expired().await;
        self.report(&before).await;
        self.set_timers();
        Ok(())
    }

    fn family(&self, index: usize) -> Family<'_> {
        self.family_of(&self.members[index].stack)
    }

    fn family_of<'a>(&'a self, stack: &'a Stack) -> Family<'a> {
        Family {
            settings: self.settings,
            set: &self.set,
            stack,
            siblings: &self.names,
            observed: &self.observed,
        }
    }

    fn policy(&self) -> Policy {
        Policy {
            routed: self.set.spec.routing.is_configured(),
            min_ready_percent: self.set.spec.min_ready_percent,
            prescaling: reset_delay(self.set.annotations()),
        }
    }

    fn lifecycle(&self) -> Lifecycle {
        let rules = &self.set.spec.stack_lifecycle;
        Lifecycle::new(rules.scaledown_ttl_seconds, rules.limit)
    }

    fn set_timers(&mut self) {
        let (lifecycle, delay, now) = (self.lifecycle(), self.policy().prescaling, self.writer.now);
        for stack in &self.standings {
            // A pass would only renew the target of a Stack that still waits.
            let target = stack
                .prescaling
                .filter(|_| matches!(self.hold, Some(Hold::Invalid(_))) || !stack.is_gaining());
            let reset = target
                .zip(delay)
                .map(|(target, delay)| deadline(target.last_increase, delay).max(now));
            let scale_down = lifecycle.scale_down_after(stack).filter(|last| *last >= now);
            reset.into_iter().chain(scale_down).for_each(|time| self.writer.wake_at(time));
        }
    }

    /// Notes a failure as the StackSet's own problem.
    fn fail(&mut self, reason: &'static str, failure: Failure) {
        self.problems.extend(problem(reason, failure));
    }
}

fn problem(reason: &'static str, failure: Failure) -> Option<Problem> {
    match failure {
        Failure::Stale => None,
        Failure::Refused(message) | Failure::Impossible(message) => {
            Some(Problem { reason, message })
        }
    }
}
