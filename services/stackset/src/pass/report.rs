//! Statuses, and the Warnings that go with them. A problem is announced when it enters a
//! condition, so one that lasts costs no further writes.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use serde_json::json;

use super::{Cluster, Failure, Pass, Problem, Summary, member, write::Writer};
use crate::{
    api::{ActualTraffic, PrescalingStatus, StackSetStatus, StackStatus, keys},
    object::{Kind, LABELS, Object, put},
    traffic::{Hold, Prescaling, Standing, Weights, normalise, stamp},
};

const RECONCILED: &str = "Reconciled";
const READY: &str = "Ready";
const TRAFFIC_SWITCHED: &str = "TrafficSwitched";
pub const SEGMENTS_FAILED: &str = "FailedManageSegments";
const TRAFFIC_NOT_SWITCHED: &str = "TrafficNotSwitched";
/// Kubernetes allows a condition 32 KiB.
const MAX_MESSAGE_BYTES: usize = 16 * 1024;

impl<C: Cluster> Pass<'_, C> {
    /// The StackSet's status comes last, so that whoever waits for it finds the rest in place.
    pub async fn report(&mut self, before: &Weights) {
        for index in 0..self.members.len() {
            if !self.members[index].expired {
                self.report_stack(index).await;
            }
        }
        self.writer.outcome.application = application(&self.object);
        let status = self.stackset_status();
        let written = self.writer.set_status(Kind::StackSet, &self.object, json!(status)).await;
        if !self.writer.announce_problems(
            &self.object,
            written,
            "FailedUpdateStackSetStatus",
            &self.problems,
        ) {
            return;
        }
        let changes = changes(before, &self.standings);
        if !changes.is_empty() {
            self.writer.announce(
                &self.object,
                TRAFFIC_SWITCHED,
                &format!("Switched traffic: {}", changes.join(", ")),
            );
        }
        if let Some(hold) = self.hold.as_ref().map(ToString::to_string)
            && self.writer.said(&self.object, TRAFFIC_SWITCHED) != shortened(&hold)
        {
            self.writer.warn(
                &self.object,
                TRAFFIC_NOT_SWITCHED,
                &format!("Failed to switch traffic: {hold}"),
            );
        }
    }

    async fn report_stack(&mut self, index: usize) {
        let mut standing = self.standings[index].clone();
        member::inspect(self.family(index), &mut standing);
        let ready = standing.is_ready(self.set.spec.min_ready_percent);
        if member::is_unroutable(self.family(index)) {
            let message = "only a routegroup routes to the Stack; start the controller with --enable-routegroup-support";
            self.members[index]
                .fail("FailedManageRouteGroup", Failure::Impossible(message.to_owned()));
        }
        let member = &self.members[index];
        let earlier = self
            .writer
            .conditions(&member.object)
            .into_iter()
            .find(|earlier| earlier.type_ == RECONCILED);
        let reconciled = match (&member.problem, earlier) {
            (None, Some(earlier)) if member.interrupted => earlier,
            (problem, _) => self.writer.condition(&member.object, RECONCILED, problem.as_ref()),
        };
        let scaled_down = self.lifecycle().is_scaled_down(&standing, self.writer.now);
        let unready = (!ready).then(|| unreadiness(&standing, scaled_down));
        let selector = self.family(index).selector();
        let status = StackStatus {
            actual_traffic_weight: Some(standing.actual.into()),
            desired_traffic_weight: Some(standing.desired.into()),
            replicas: standing.pods.created,
            ready_replicas: standing.pods.ready,
            updated_replicas: standing.pods.updated,
            desired_replicas: standing.pods.wanted,
            prescaling_status: prescaling_status(standing.prescaling),
            no_traffic_since: standing.idle_since.map(Time),
            label_selector: selector
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect::<Vec<_>>()
                .join(","),
            conditions: vec![
                reconciled,
                self.writer.condition(&member.object, READY, unready.as_ref()),
            ],
        };
        let written = self.writer.set_status(Kind::Stack, &member.object, json!(status)).await;
        let problems = member.problem.as_slice();
        self.writer.announce_problems(&member.object, written, "FailedUpdateStackStatus", problems);
        self.writer.outcome.stacks.push(Summary {
            standing,
            ready,
            application: application(&member.object),
        });
    }

    fn stackset_status(&self) -> StackSetStatus {
        let stacks = &self.writer.outcome.stacks;
        let count =
            |test: fn(&Summary) -> bool| stacks.iter().filter(|stack| test(stack)).count() as i64;
        let traffic =
            self.standings.iter().enumerate().filter(|(index, _)| !self.members[*index].expired);
        let traffic = traffic.filter_map(|(index, stack)| {
            Some(ActualTraffic {
                stack_name: stack.name.clone(),
                service_name: stack.name.clone(),
                service_port: self.family(index).backend_port()?,
                weight: stack.actual.into(),
            })
        });
        let recorded = self.set.status.as_ref().map_or("", |status| &status.observed_stack_version);
        let version =
            if self.names.contains(&self.set.stack_name()) { self.set.version() } else { recorded };

        let of_stacks = self.members.iter().filter(|member| !member.expired).filter_map(|member| {
            let Problem { reason, message } = member.problem.as_ref()?;
            Some(Problem { reason, message: format!("Stack {}: {message}", member.stack.name()) })
        });
        let problems = self.problems.iter().cloned().chain(of_stacks);
        let problem = problems.reduce(|all, next| Problem {
            message: format!("{}\n{}", all.message, next.message),
            ..all
        });
        let held = match &self.hold {
            Some(hold @ Hold::Invalid(_)) => {
                Some(Problem { reason: "InvalidTraffic", message: hold.to_string() })
            }
            Some(hold) => Some(Problem { reason: TRAFFIC_NOT_SWITCHED, message: hold.to_string() }),
            None => (self.standings.iter().any(Standing::is_gaining)
                || self.problems.iter().any(|it| it.reason == SEGMENTS_FAILED))
            .then(|| Problem {
                reason: TRAFFIC_NOT_SWITCHED,
                message: "the traffic segments could not be written".to_owned(),
            }),
        };
        StackSetStatus {
            stacks: count(|_| true),
            ready_stacks: count(|stack| stack.ready),
            stacks_with_traffic: count(|stack| stack.standing.has_traffic()),
            observed_stack_version: version.to_owned(),
            traffic: traffic.collect(),
            conditions: vec![
                self.writer.condition(&self.object, RECONCILED, problem.as_ref()),
                self.writer.condition(&self.object, TRAFFIC_SWITCHED, held.as_ref()),
            ],
        }
    }
}

impl<C: Cluster> Writer<'_, C> {
    /// Says why a StackSet is left alone, and changes nothing else.
    pub async fn abort(&mut self, set: &Object, message: String) {
        self.outcome.aborted = true;
        let problem = Problem { reason: "FailedManageStackSet", message };
        let conditions =
            [RECONCILED, TRAFFIC_SWITCHED].map(|kind| self.condition(set, kind, Some(&problem)));
        let mut status = set.at("/status").clone();
        put(&mut status, "/conditions", json!(conditions));
        let written = self.set_status(Kind::StackSet, set, status).await;
        self.announce_problems(set, written, "FailedUpdateStackSetStatus", &[problem]);
    }

    /// A condition that is true without a problem.
    fn condition(&self, object: &Object, kind: &str, problem: Option<&Problem>) -> Condition {
        let status = if problem.is_none() { "True" } else { "False" };
        let unchanged = self
            .conditions(object)
            .into_iter()
            .find(|old| old.type_ == kind && old.status == status);
        Condition {
            type_: kind.to_owned(),
            status: status.to_owned(),
            reason: problem.map_or(kind, |problem| problem.reason).to_owned(),
            message: problem.map_or("", |problem| shortened(&problem.message)).to_owned(),
            observed_generation: object.at("/metadata/generation").as_i64(),
            last_transition_time: unchanged
                .map_or(Time(stamp(self.now)), |old| old.last_transition_time),
        }
    }

    /// Warns of each problem that the object's condition did not name before its status was
    /// `written`, and says whether that write succeeded.
    fn announce_problems(
        &mut self,
        object: &Object,
        written: Result<Option<Object>, Failure>,
        failure_reason: &str,
        problems: &[Problem],
    ) -> bool {
        self.outcome.troubled |= !problems.is_empty();
        if let Err(Failure::Refused(message)) = &written {
            self.warn(object, failure_reason, message);
        }
        let said = self.said(object, RECONCILED);
        let is_news = |problem: &&Problem| {
            matches!(written, Ok(Some(_))) && !said.contains(shortened(&problem.message))
        };
        for Problem { reason, message } in problems.iter().filter(is_news) {
            self.outcome.errors += 1;
            self.warn(object, reason, message);
        }
        written.is_ok()
    }

    /// A condition's message as the pass found it.
    fn said(&self, object: &Object, kind: &str) -> String {
        self.conditions(object)
            .into_iter()
            .find(|old| old.type_ == kind)
            .map(|old| old.message)
            .unwrap_or_default()
    }
}

fn shortened(message: &str) -> &str {
    message.get(..message.floor_char_boundary(MAX_MESSAGE_BYTES)).unwrap_or(message)
}

fn application(object: &Object) -> String {
    object.entry(LABELS, keys::APPLICATION_LABEL).unwrap_or_default().to_owned()
}

fn unreadiness(stack: &Standing, scaled_down: bool) -> Problem {
    let pods = stack.pods;
    let (reason, message) = if stack.faulty {
        ("NotReconciled", "a child cannot be written; see the condition Reconciled".to_owned())
    } else if scaled_down {
        (
            "ScaledDown",
            "the Stack has had no traffic for longer than scaledownTTLSeconds".to_owned(),
        )
    } else if !stack.current {
        (
            "Updating",
            "the children are not current, or the Deployment is not yet observed".to_owned(),
        )
    } else {
        (
            "PodsNotReady",
            format!(
                "{} Pods are wanted, {} updated and {} ready",
                pods.wanted, pods.updated, pods.ready
            ),
        )
    };
    Problem { reason, message }
}

pub fn prescaling_status(target: Option<Prescaling>) -> PrescalingStatus {
    PrescalingStatus {
        active: target.is_some(),
        replicas: target.map(|target| target.replicas),
        desired_traffic_weight: target.map(|target| target.weight.into()),
        last_traffic_increase: target.map(|target| Time(target.last_increase)),
    }
}

fn changes(before: &Weights, stacks: &[Standing]) -> Vec<String> {
    let before = normalise(before);
    let change = |stack: &Standing| {
        let old = before.get(&stack.name).copied().unwrap_or(0);
        (old != stack.actual).then(|| format!("{}: {old}.0% to {}.0%", stack.name, stack.actual))
    };
    stacks.iter().filter_map(change).collect()
}
