use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use jiff::Timestamp;
use postern_backend::Backend;
use postern_core::{
    Catalog, Decision, Exception, Finding, Handled, Matcher, Part, Phase, Review, Settings,
    Subject, Verdict, any_glob_matches,
};
use postern_runtime::trace::TraceContext;

use crate::dispatch::{Admission, Member};
use crate::split::Share;
use crate::{Explanation, explain, mutate, validate, watched};

/// Decides admission requests by asking backends.
pub struct Pipeline {
    members: Vec<Member>,
    policy: ArcSwap<Policy>,
    own_namespaces: Vec<String>,
}

/// What the module's files say, where the caller has them. It holds for every backend.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Takes precedence over the settings that backends describe. Ignored namespaces add up.
    pub settings: Option<Settings>,
    /// These may name any backend's bindings.
    pub exceptions: Vec<Exception>,
}

/// One request to decide.
#[derive(Clone, Debug)]
pub struct Request {
    /// Which bindings to run.
    pub phase: Phase,
    /// The review as it came.
    pub review: Arc<Review>,
    /// The decision is made by then, whatever the backends do.
    pub deadline: Instant,
    /// The parent of the backends' spans.
    pub trace: TraceContext,
}

impl Pipeline {
    /// A pipeline over backends in declared order. The caller keeps them described.
    pub fn new(backends: impl IntoIterator<Item = Arc<Backend>>, policy: Policy) -> Self {
        Self {
            members: backends.into_iter().map(Member::new).collect(),
            policy: ArcSwap::from_pointee(policy),
            own_namespaces: Vec::new(),
        }
    }

    /// Leaves out these names and globs too, whatever the module and the backends say.
    pub fn ignoring(self, own_namespaces: Vec<String>) -> Self {
        Self { own_namespaces, ..self }
    }

    /// Takes the module's files anew. Requests under way keep what they began with.
    pub fn set_policy(&self, policy: Policy) {
        self.policy.store(Arc::new(policy));
    }

    /// The backends, in declared order.
    pub fn backends(&self) -> impl Iterator<Item = &Arc<Backend>> {
        self.members.iter().map(|member| &member.backend)
    }

    /// Decides a request.
    pub async fn admit(&self, request: &Request) -> Decision {
        self.admit_part(request, None).await
    }

    /// The same with only the bindings of one `part`, where the phase has several webhooks.
    pub async fn admit_part(&self, request: &Request, part: Option<&Part>) -> Decision {
        let policy = self.policy.load_full();
        let subject = request.review.subject();
        if self.is_own(subject.namespace) {
            return Decision::new(Vec::new(), None);
        }
        let share = part.map(|part| Share::new(part, &request.review, &self.members));
        let admission = Admission { request, matcher: policy.matcher(&subject), share };
        match request.phase {
            Phase::Mutate => mutate::run(&admission, &self.members).await,
            Phase::Validate => validate::run(&admission, &self.members).await,
        }
    }

    /// What each generating binding would answer if the request's object were stored. Nothing is
    /// written, and admission never asks this.
    pub async fn foretell(&self, request: &Request) -> Vec<(Arc<str>, Handled)> {
        self.foretell_some(request, &|_| true).await
    }

    /// The same for the bindings whose ids are `wanted`. No other is called.
    pub async fn foretell_some(
        &self,
        request: &Request,
        wanted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Vec<(Arc<str>, Handled)> {
        let (policy, subject) = (self.policy.load_full(), request.review.subject());
        watched::foretell(request, &policy.matcher(&subject), &self.members, wanted).await
    }

    /// Says for every binding of the request's phase that it ran, or what kept it from running.
    pub fn explain(&self, request: &Request, decision: &Decision) -> Vec<Explanation> {
        let policy = self.policy.load();
        let subject = request.review.subject();
        explain::explain(&policy.matcher(&subject), &self.catalogs(), request.phase, decision)
    }

    /// The module's `webhookTimeout`, else the shortest that a backend describes.
    pub fn timeout(&self) -> Duration {
        self.governing(|settings| settings.timeout).into_iter().min().unwrap_or_default()
    }

    /// The failure policy's answer to a request that is turned away, as under overload, for `cause`.
    /// The strictest backend decides, since it is not known whose bindings would have matched.
    pub fn turn_away(&self, namespace: Option<&str>, cause: &str) -> Decision {
        let answers = self.governing(|settings| {
            let ignored = self.is_own(namespace)
                || namespace.is_some_and(|namespace| settings.ignores(namespace));
            let verdict = Verdict::failed(cause);
            (!ignored).then(|| {
                Finding::of_backend("postern".into(), settings.on_outage(namespace), verdict)
            })
        });
        Decision::new(
            answers
                .into_iter()
                .flatten()
                .min_by_key(|finding| finding.on_error)
                .into_iter()
                .collect(),
            None,
        )
    }

    /// Reads the module's settings or, without those, each backend's.
    fn governing<T>(&self, read: impl Fn(&Settings) -> T) -> Vec<T> {
        if let Some(settings) = &self.policy.load().settings {
            return vec![read(settings)];
        }
        let of_backend = |backend: &Arc<Backend>| match backend.catalog() {
            Some(catalog) => read(&catalog.description().settings),
            None => read(&Settings::default()),
        };
        if self.members.is_empty() {
            vec![read(&Settings::default())]
        } else {
            self.backends().map(of_backend).collect()
        }
    }

    fn is_own(&self, namespace: Option<&str>) -> bool {
        namespace.is_some_and(|name| any_glob_matches(&self.own_namespaces, name))
    }

    fn catalogs(&self) -> Vec<Arc<Catalog>> {
        self.backends().filter_map(|backend| backend.catalog()).collect()
    }
}

impl Policy {
    fn matcher<'a>(&'a self, subject: &'a Subject<'a>) -> Matcher<'a> {
        Matcher {
            subject,
            settings: self.settings.as_ref(),
            exceptions: &self.exceptions,
            now: Timestamp::now(),
        }
    }
}
