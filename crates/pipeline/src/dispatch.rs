//! Puts a request to one backend: match, pick a replica, call, and say what a failed call means.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use postern_backend::{Attempt, Backend, Call, CallError, Selection};
use postern_core::{Catalog, Finding, Match, Matcher, Outcome, Settings, Verdict};
use postern_runtime::trace::{Span, SpanKind};
use tokio::time::timeout_at;

use crate::Request;
use crate::metrics::BackendMetrics;
use crate::split::Share;

/// A backend in a pipeline.
pub(crate) struct Member {
    pub(crate) backend: Arc<Backend>,
    metrics: BackendMetrics,
}

impl Member {
    pub(crate) fn new(backend: Arc<Backend>) -> Self {
        Self { metrics: BackendMetrics::new(backend.name()), backend }
    }
}

/// A request on its way through the pipeline.
pub(crate) struct Admission<'a> {
    pub(crate) request: &'a Request,
    pub(crate) matcher: Matcher<'a>,
    pub(crate) share: Option<Share<'a>>,
}

/// One try at a backend: a replica, and the bindings of its revision that are to run.
pub(crate) struct Turn<'a> {
    pub(crate) admission: &'a Admission<'a>,
    member: &'a Member,
    attempt: &'a Attempt,
    pub(crate) bindings: Vec<&'a Match<'a>>,
}

/// What a phase does with a replica. A [`Turn`] that fails must leave no trace, since it may be repeated.
pub(crate) trait Work {
    fn run(
        &mut self,
        turn: &Turn<'_>,
    ) -> impl Future<Output = Result<Vec<Finding>, CallError>> + Send;
}

impl Admission<'_> {
    /// Gives a finding for each of the backend's bindings that the request is for.
    pub(crate) async fn dispatch(&self, member: &Member, work: &mut impl Work) -> Vec<Finding> {
        let mut route = member.backend.route();
        loop {
            let candidates = route.candidates();
            let Some((attempt, matches)) = self.choose(&member.backend, &candidates) else {
                return self.without_replica(&member.backend);
            };
            let bindings: Vec<_> =
                matches.iter().filter(|found| found.exempted_by.is_none()).collect();
            let mut findings = self.exemptions(&attempt.catalog, &matches);
            if bindings.is_empty() {
                return findings;
            }
            let turn = Turn { admission: self, member, attempt, bindings };
            let error = match work.run(&turn).await {
                Ok(ran) if findings.is_empty() => return ran,
                Ok(ran) => return findings.into_iter().chain(ran).collect(),
                Err(error) => error,
            };
            let error = match timeout_at(
                self.request.deadline.into(),
                route.recover(attempt, &error),
            )
            .await
            {
                Ok(true) => continue,
                Ok(false) => error,
                Err(_) => CallError::TimedOut,
            };
            findings.extend(turn.bindings.iter().map(|found| turn.failed(found, &error)));
            return findings;
        }
    }

    /// The first replica whose revision has something to run, else the first.
    fn choose<'c>(
        &self,
        backend: &Backend,
        candidates: &'c [Attempt],
    ) -> Option<(&'c Attempt, Vec<Match<'c>>)> {
        let mut idle: Vec<(&Attempt, Vec<Match<'_>>)> = Vec::new();
        for attempt in candidates {
            if idle.iter().any(|(seen, _)| seen.catalog.revision() == attempt.catalog.revision()) {
                continue;
            }
            let matches = self.matches(backend, &attempt.catalog);
            if matches.iter().any(|found| found.exempted_by.is_none()) {
                return Some((attempt, matches));
            }
            idle.push((attempt, matches));
        }
        idle.into_iter().next()
    }

    fn matches<'c>(&self, backend: &Backend, catalog: &'c Catalog) -> Vec<Match<'c>> {
        let mut matches = self.matcher.matches(catalog, self.request.phase);
        if let Some(share) = &self.share {
            share.narrow(backend, catalog, &mut matches);
        }
        matches
    }

    /// With no replica to ask, the last description still tells which requests need one.
    fn without_replica(&self, backend: &Backend) -> Vec<Finding> {
        let fault = backend.replicas().iter().find_map(|replica| replica.fault());
        let fault = fault.as_deref().unwrap_or("it has no replica that answers");
        let namespace = self.matcher.subject.namespace;
        let Some(catalog) = backend.catalog() else {
            let defaults = Settings::default();
            if self.matcher.is_ignored_by(&defaults) {
                return Vec::new();
            }
            let on_error = self.matcher.settings.unwrap_or(&defaults).on_outage(namespace);
            let verdict =
                Verdict::failed(format!("the backend has never described itself: {fault}"));
            return vec![Finding::of_backend(backend.name().clone(), on_error, verdict)];
        };
        let matches = self.matches(backend, &catalog);
        let mut findings = self.exemptions(&catalog, &matches);
        let stranded = matches.iter().filter(|found| found.exempted_by.is_none());
        findings.extend(stranded.map(|found| self.out_of_reach(backend, &catalog, found, fault)));
        findings
    }

    fn exemptions(&self, catalog: &Catalog, matches: &[Match<'_>]) -> Vec<Finding> {
        let exempt = |found: &Match<'_>| {
            let verdict = Verdict::Exempt(found.exempted_by.as_ref()?.to_string());
            Some(self.finding(catalog, found, verdict.into()))
        };
        matches.iter().filter_map(exempt).collect()
    }

    fn out_of_reach(
        &self,
        backend: &Backend,
        catalog: &Catalog,
        found: &Match<'_>,
        cause: &str,
    ) -> Finding {
        let verdict =
            Verdict::failed(format!("its backend {} is out of reach: {cause}", backend.name()));
        let (namespace, own) = (self.matcher.subject.namespace, &catalog.description().settings);
        // A backend's own entry for a namespace holds where the module has none.
        let has_entry =
            |it: &&Settings| namespace.is_some_and(|name| it.failure_policies.contains_key(name));
        let governing = self.settings(catalog);
        let on_error =
            [governing, own].into_iter().find(has_entry).unwrap_or(governing).on_outage(namespace);
        Finding { on_error, unanswered: true, ..self.finding(catalog, found, verdict.into()) }
    }

    fn finding(&self, catalog: &Catalog, found: &Match<'_>, outcome: Outcome) -> Finding {
        let binding = &found.entry.binding;
        Finding {
            binding: found.entry.id.clone(),
            mode: (binding.scan_mode.filter(|_| self.request.review.is_scan()))
                .unwrap_or(binding.mode),
            on_error: (binding.on_error.unwrap_or(self.settings(catalog).on_error))
                .within(self.matcher.subject.namespace),
            also_audit: binding.also_audit,
            unanswered: false,
            outcome,
        }
    }

    fn settings<'s>(&'s self, catalog: &'s Catalog) -> &'s Settings {
        self.matcher.settings.unwrap_or(&catalog.description().settings)
    }
}

impl Turn<'_> {
    /// Runs some of the bindings on the replica, and gives exactly one outcome for each.
    pub(crate) async fn call(
        &self,
        bindings: &[&Match<'_>],
        object: Option<Bytes>,
        reinvoked: bool,
    ) -> Result<Vec<Outcome>, CallError> {
        let request = self.admission.request;
        let mut span = Span::start("call backend", SpanKind::Client, &request.trace);
        if span.is_recording() {
            span.set("postern.backend", self.member.backend.name().clone());
            span.set("postern.replica", self.attempt.replica.address().to_owned());
        }
        let select = |found: &&Match<'_>| Selection {
            id: found.entry.id.clone(),
            exceptions: found.conditional_exceptions.clone(),
            reinvoked,
        };
        let call = Call {
            phase: request.phase,
            revision: self.attempt.catalog.revision().clone(),
            review: request.review.clone(),
            object,
            bindings: bindings.iter().map(select).collect(),
            deadline: request.deadline,
            trace: span.context(),
        };
        let started = Instant::now();
        let answer = timeout_at(
            request.deadline.into(),
            self.member.backend.evaluate(&self.attempt.replica, call),
        )
        .await;
        let answer = answer
            .unwrap_or(Err(CallError::TimedOut))
            .and_then(|outcomes| one_each(outcomes, bindings.len()));
        self.member.metrics.observe(request.phase, started.elapsed());
        if answer.is_err() {
            // The error's own text comes from the backend, and may quote the object.
            span.fail("the call failed");
        }
        answer
    }

    /// Joins an outcome with the settings of its binding.
    pub(crate) fn finding(&self, found: &Match<'_>, outcome: Outcome) -> Finding {
        self.admission.finding(&self.attempt.catalog, found, outcome)
    }

    /// What a failed call means for one of its bindings.
    pub(crate) fn failed(&self, found: &Match<'_>, error: &CallError) -> Finding {
        let backend = &self.member.backend;
        let cause = match error {
            CallError::Unavailable(cause) => {
                return self.admission.out_of_reach(backend, &self.attempt.catalog, found, cause);
            }
            CallError::TimedOut => {
                format!("timed out: its backend {} did not answer in time", backend.name())
            }
            other => format!("the call to its backend {} failed: {other}", backend.name()),
        };
        Finding { unanswered: true, ..self.finding(found, Verdict::failed(cause).into()) }
    }
}

fn one_each(outcomes: Vec<Outcome>, bindings: usize) -> Result<Vec<Outcome>, CallError> {
    if outcomes.len() == bindings {
        Ok(outcomes)
    } else {
        Err(CallError::Failed(format!(
            "it gave {} outcomes for {bindings} bindings",
            outcomes.len()
        )))
    }
}
