//! Which answers are acceptable, given what was broken at the time.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::load::TIMEOUT;
use crate::steps::Step;
use crate::system::Part;

/// How soon a frozen replica must be out of the rotation.
const NOTICE: Duration = Duration::from_secs(5);
/// A request that takes longer was sent to the frozen replica.
const HELD: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Pod {
    pub is_forbidden: bool,
    pub asks_python: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Allowed,
    /// By a rule.
    Denied,
    /// By the failure policy, with its message.
    Failed(String),
    /// The call failed, with this cause.
    None(String),
}

impl Answer {
    pub fn of(status: u16, body: &[u8]) -> Self {
        let review: Value = serde_json::from_slice(body).unwrap_or_default();
        let response = &review["response"];
        let message = response["status"]["message"].as_str().unwrap_or_default();
        match (status, response["allowed"].as_bool()) {
            (200, Some(true)) => Self::Allowed,
            (200, Some(false)) if message == "forbidden" => Self::Denied,
            (200, Some(false)) => Self::Failed(message.to_owned()),
            _ => Self::None(format!("HTTP {status}: {}", String::from_utf8_lossy(body))),
        }
    }
}

#[derive(Debug)]
pub struct Sample {
    pub pod: Pod,
    pub gateway: usize,
    pub during: Range<Instant>,
    pub answer: Answer,
}

impl Sample {
    pub fn is_right(&self) -> bool {
        self.answer == if self.pod.is_forbidden { Answer::Denied } else { Answer::Allowed }
    }

    fn time(&self) -> Duration {
        self.during.end - self.during.start
    }
}

/// From the start of a step until the system had recovered.
pub struct Window {
    pub step: Step,
    pub during: Range<Instant>,
}

/// Fails on any answer that nothing excuses, and otherwise sums them up.
pub fn judge(samples: &[Sample], windows: &[Window]) -> Result<String> {
    let faults: Vec<_> = (samples.iter())
        .filter_map(|sample| {
            let at = &sample.during;
            let overlaps = |it: &&Window| it.during.start < at.end && at.start < it.during.end;
            let met: Vec<_> = windows.iter().filter(overlaps).collect();
            let steps: Vec<_> = met.iter().map(|window| window.step).collect();
            fault(sample, &met).map(|fault| format!("{fault}, during {steps:?}: {sample:?}"))
        })
        .collect();
    let shown = faults.iter().take(10).cloned().collect::<Vec<_>>().join("\n");
    ensure!(faults.is_empty(), "{} of {} answers are wrong:\n{shown}", faults.len(), samples.len());
    let right = samples.iter().filter(|sample| sample.is_right()).count();
    ensure!(right > samples.len() / 2, "only {right} of {} requests succeeded", samples.len());
    let slowest = samples.iter().map(Sample::time).max().unwrap_or_default();
    Ok(format!(
        "{right} of {} requests got their verdict, the slowest answer took {slowest:.1?}, and no \
         forbidden Pod was admitted.",
        samples.len()
    ))
}

fn fault(sample: &Sample, met: &[&Window]) -> Option<&'static str> {
    let during = |excuses: &dyn Fn(Step) -> bool| met.iter().any(|window| excuses(window.step));
    let gateway = Part::Gateway(sample.gateway);
    let is_held = met.iter().any(|window| {
        matches!(window.step, Step::Freeze(Part::Evaluator(_)))
            && sample.during.start > window.during.start + NOTICE
            && sample.time() > HELD
    });
    let is_excused = match sample.answer {
        Answer::Allowed | Answer::Denied => sample.is_right(),
        Answer::None(_) => during(&|step| step == Step::Kill(gateway)),
        Answer::Failed(_) => during(&|step| match step {
            // It has no second replica.
            Step::Kill(Part::Python) | Step::Drain(Part::Python) | Step::Freeze(Part::Python) => {
                sample.pod.asks_python
            }
            Step::Overload(_) => sample.gateway == 0,
            _ => false,
        }),
    };
    match sample.answer {
        Answer::Allowed if sample.pod.is_forbidden => Some("a forbidden Pod was admitted"),
        _ if !is_excused => Some("a request failed"),
        _ if sample.time() > TIMEOUT => Some("an answer came after its deadline"),
        _ if is_held => Some("a frozen replica stayed in the rotation"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fault_that_leaves_no_replica_excuses_a_failure_and_none_an_admission() {
        let now = Instant::now();
        let at = |seconds| now + Duration::from_secs(seconds);
        let passes = |step, answer: Answer, during: Range<u64>| {
            let pod = Pod { is_forbidden: true, asks_python: true };
            let during = at(during.start)..at(during.end);
            let window = Window { step, during: at(0)..at(20) };
            fault(&Sample { pod, gateway: 0, during, answer }, &[&window]).is_none()
        };
        let (failed, none) = (Answer::Failed(String::new()), Answer::None(String::new()));
        assert!(passes(Step::Kill(Part::Python), failed.clone(), 1..2));
        assert!(!passes(Step::Kill(Part::Python), failed.clone(), 1..12));
        assert!(!passes(Step::Kill(Part::Python), Answer::Allowed, 1..2));
        assert!(!passes(Step::Kill(Part::Evaluator(0)), failed, 1..2));
        assert!(passes(Step::Kill(Part::Gateway(0)), none.clone(), 1..2));
        assert!(!passes(Step::Drain(Part::Gateway(0)), none, 1..2));
        assert!(passes(Step::Freeze(Part::Evaluator(0)), Answer::Denied, 1..4));
        assert!(!passes(Step::Freeze(Part::Evaluator(0)), Answer::Denied, 6..8));
    }
}
