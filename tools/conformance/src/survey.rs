//! Ordinary calls to every admission binding. Most checks judge these, or vary them.

use std::fmt;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::{StreamExt, stream};
use postern_core::{Action, Binding, Capability, Description, Phase};
use postern_proto::v1::{self, outcome::Verdict};

use crate::Options;
use crate::probe::{Ask, Probe, Reply, summary, verdict};
use crate::samples::{self, Sample, bytes};

/// A backend in service should hardly notice.
const AT_ONCE: usize = 4;
/// Bounds the bindings of one call, and the cases of a check that makes its own calls.
pub(crate) const MOST: usize = 16;

pub(crate) struct Survey<'a> {
    pub probe: &'a Probe,
    pub options: &'a Options,
    pub description: &'a Description,
    /// Calls of one binding.
    pub singles: Vec<Trial>,
    /// Calls of all the bindings that one request matches.
    pub batches: Vec<Trial>,
    /// The bindings for which no request could be made up.
    pub unreached: Vec<String>,
}

/// A call, and its answer.
pub(crate) struct Trial {
    pub phase: Phase,
    pub ids: Vec<String>,
    pub sample: Sample,
    pub reply: Reply,
    /// It took most of its time. The binding is not called again, or the run would take ages.
    pub slow: bool,
    pub took: Duration,
}

impl<'a> Survey<'a> {
    pub async fn make(
        probe: &'a Probe,
        options: &'a Options,
        description: &'a Description,
    ) -> Self {
        let (singles, batches, unreached) = Default::default();
        let mut survey = Self { probe, options, description, singles, batches, unreached };
        let rounds = survey.bindings().filter_map(|(capability, binding)| {
            Some(survey.try_binding(binding.action.phase()?, capability, binding))
        });
        let rounds: Vec<_> = stream::iter(rounds).buffered(AT_ONCE).collect().await;
        for (id, trials) in rounds {
            survey.unreached.extend(trials.is_empty().then_some(id));
            survey.singles.extend(trials);
        }
        survey.batches = survey.try_together().await;
        survey
    }

    pub fn bindings(&self) -> impl Iterator<Item = (&'a Capability, &'a Binding)> + use<'a> {
        let capabilities = self.description.capabilities.iter();
        capabilities.flat_map(|it| it.bindings.iter().map(move |binding| (it, binding)))
    }

    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.singles.iter().chain(&self.batches)
    }

    /// The calls of one binding that gave a verdict in good time.
    pub fn sound(&self) -> impl Iterator<Item = &Trial> {
        self.singles.iter().filter(|trial| {
            let decided =
                |it: &v1::Outcome| !matches!(it.verdict, None | Some(Verdict::Failure(_)));
            !trial.slow && matches!(trial.reply.as_deref(), Ok([outcome]) if decided(outcome))
        })
    }

    /// One answered call of each phase. It is one that the binding consents to, if there is any.
    pub fn typical(&self) -> impl Iterator<Item = &Trial> {
        [Phase::Mutate, Phase::Validate].into_iter().filter_map(|phase| {
            let answered = |it: &&Trial| it.phase == phase && !it.slow && it.outcomes().len() == 1;
            let trials = self.singles.iter().filter(answered);
            trials.min_by_key(|trial| ["Failure", "Skip", "Deny"].map(|name| trial.has(name)))
        })
    }

    /// The call that gave a trial, to vary.
    pub fn again(&self, trial: &Trial) -> Ask {
        self.ask(trial.phase, trial.ids.clone(), &trial.sample)
    }

    /// Whether a call's verdicts are the same each time. If not, a difference proves nothing.
    pub async fn is_repeatable(&self, trial: &Trial) -> bool {
        for _ in 0..3 {
            if summary(&self.probe.ask(self.again(trial)).await) != summary(&trial.reply) {
                return false;
            }
        }
        true
    }

    pub fn ask(&self, phase: Phase, ids: Vec<String>, sample: &Sample) -> Ask {
        let (revision, review) = (self.description.revision.clone(), bytes(&sample.review()));
        Ask { phase, revision, ids, review, object: Bytes::new(), traceparent: None }
    }

    pub async fn try_once(&self, phase: Phase, ids: Vec<String>, sample: Sample) -> Trial {
        let began = Instant::now();
        let reply = self.probe.ask(self.ask(phase, ids.clone(), &sample)).await;
        let took = began.elapsed();
        Trial { phase, ids, sample, reply, slow: took > self.probe.timeout / 2, took }
    }

    async fn try_binding(
        &self,
        phase: Phase,
        capability: &Capability,
        binding: &Binding,
    ) -> (String, Vec<Trial>) {
        let (id, mut trials) = (capability.id_of(binding), Vec::<Trial>::new());
        for sample in samples::for_binding(capability, &binding.filter, &self.options.objects) {
            if trials.last().is_none_or(|last| !last.slow) {
                trials.push(self.try_once(phase, vec![id.clone()], sample).await);
            }
        }
        (id, trials)
    }

    async fn try_together(&self) -> Vec<Trial> {
        let slow: Vec<_> =
            self.singles.iter().filter(|it| it.slow).flat_map(|it| &it.ids).collect();
        let mut trials = Vec::<Trial>::new();
        for phase in [Phase::Mutate, Phase::Validate] {
            let (mut seen, earlier) = (Vec::new(), trials.len());
            for Trial { sample, .. } in self.singles.iter().filter(|it| it.phase == phase) {
                if seen.contains(&sample)
                    || seen.len() > MOST * MOST
                    || trials.len() - earlier == MOST
                {
                    continue;
                }
                seen.push(sample);
                let matched = self.bindings().filter(|(capability, binding)| {
                    binding.action == Action::Admit(phase)
                        && sample.matches(capability, &binding.filter)
                });
                let ids = matched.map(|(capability, binding)| capability.id_of(binding));
                let ids: Vec<_> = ids.filter(|id| !slow.contains(&id)).take(MOST).collect();
                if ids.len() > 1 {
                    trials.push(self.try_once(phase, ids, sample.clone()).await);
                }
            }
        }
        trials
    }
}

impl Trial {
    /// Each outcome that came.
    pub fn outcomes(&self) -> &[v1::Outcome] {
        self.reply.as_deref().unwrap_or_default()
    }

    /// Whether any outcome has the verdict of this name.
    pub fn has(&self, name: &str) -> bool {
        self.outcomes().iter().any(|outcome| verdict(outcome) == name)
    }
}

pub(crate) fn method(phase: Phase) -> &'static str {
    match phase {
        Phase::Mutate => "Mutate",
        Phase::Validate => "Validate",
    }
}

/// Such as `Validate pods/host on CREATE of a Pod`.
impl fmt::Display for Trial {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids = match &self.ids[..] {
            [first, _, _, _, ..] => format!("{first} and {} more", self.ids.len() - 1),
            ids => ids.join(", "),
        };
        write!(out, "{} {ids} on {}", method(self.phase), self.sample)
    }
}
