//! What became of each case, and which rules the cases reached.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use postern_core::Verdict;
use postern_source::{Document, FieldPath, Problem, Problems, printable};

use crate::offline::Admission;

pub enum Outcome {
    Passed,
    Skipped,
    /// The policies did something else. These lines are safe for a terminal.
    Failed(Vec<String>),
    /// The case could not run.
    Broken(Problems),
}

impl Outcome {
    pub fn from_shortfalls(lines: Vec<String>) -> Self {
        if lines.is_empty() { Self::Passed } else { Self::Failed(lines) }
    }
}

impl From<Problem> for Outcome {
    fn from(problem: Problem) -> Self {
        Self::Broken(problem.into())
    }
}

pub struct CaseResult {
    /// The Test's name, or that of a Suite's test.
    pub group: String,
    pub name: String,
    pub file: String,
    pub line: usize,
    pub outcome: Outcome,
    pub time: Duration,
}

impl CaseResult {
    /// `GROUP/NAME`, safe for a terminal.
    pub fn title(&self) -> String {
        let parts: Vec<_> = [&self.group, &self.name]
            .into_iter()
            .filter(|part| !part.is_empty())
            .map(|part| printable(part))
            .collect();
        parts.join("/")
    }
}

/// The results of a whole run.
pub struct Results {
    pub cases: Vec<CaseResult>,
    /// Warnings and notes, from reading files and loading policies.
    pub remarks: Problems,
    remarked: HashSet<String>,
    /// Whether each rule ran, by the policies that it was loaded from and its id.
    reached: IndexMap<(Vec<PathBuf>, Arc<str>), bool>,
    last_ended: Instant,
}

impl Results {
    pub fn new() -> Self {
        Self {
            cases: Vec::new(),
            remarks: Problems::default(),
            remarked: HashSet::new(),
            reached: IndexMap::new(),
            last_ended: Instant::now(),
        }
    }

    /// Records the case that stands at `path` in `document`.
    pub fn record(
        &mut self,
        document: &Document,
        path: &FieldPath,
        group: &str,
        name: &str,
        outcome: Outcome,
    ) {
        let time = std::mem::replace(&mut self.last_ended, Instant::now()).elapsed();
        let (file, line) = (document.file_name().to_owned(), document.line_of(path));
        self.cases.push(CaseResult {
            group: group.to_owned(),
            name: name.to_owned(),
            file,
            line,
            outcome,
            time,
        });
    }

    /// Records a fault that kept tests from being found, so that no report looks clean.
    pub fn record_unread(&mut self, problem: &Problem) {
        let (file, line) =
            (problem.file().unwrap_or_default().to_owned(), problem.line().unwrap_or(1));
        let (group, name) = ("finding tests".to_owned(), String::new());
        self.cases.push(CaseResult {
            group,
            name,
            file,
            line,
            outcome: problem.clone().into(),
            time: Duration::ZERO,
        });
    }

    /// Gives `value` back unless there are errors. Lesser problems are kept, each once.
    pub fn settle<T>(&mut self, value: Option<T>, problems: Problems) -> Result<T, Outcome> {
        match value.filter(|_| !problems.has_errors()) {
            Some(value) => {
                let remarked = &mut self.remarked;
                self.remarks.extend(
                    problems.into_iter().filter(|problem| remarked.insert(problem.to_string())),
                );
                Ok(value)
            }
            None => Err(Outcome::Broken(problems)),
        }
    }

    /// Notes rules that tests should reach.
    pub fn expect_rules(
        &mut self,
        policies: &[PathBuf],
        rules: impl IntoIterator<Item = Arc<str>>,
    ) {
        for rule in rules {
            self.reached.entry((policies.to_vec(), rule)).or_insert(false);
        }
    }

    /// Notes the rules that ran. One that a filter, a condition or an exception kept out did not.
    pub fn reach(&mut self, policies: &[PathBuf], admission: &Admission) {
        let ran = admission.findings.iter().filter(|finding| {
            !matches!(finding.outcome.verdict, Verdict::Skipped(_) | Verdict::Exempt(_))
        });
        self.reached
            .extend(ran.map(|finding| ((policies.to_vec(), finding.binding.clone()), true)));
    }

    pub fn rule_count(&self) -> usize {
        self.reached.len()
    }

    pub fn unreached(&self) -> impl Iterator<Item = &str> {
        self.reached.iter().filter(|(_, reached)| !**reached).map(|((_, rule), _)| &**rule)
    }
}

/// How many cases ended each way.
#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub skipped: usize,
    pub failed: usize,
    pub broken: usize,
}

impl Tally {
    pub fn of(cases: &[CaseResult]) -> Self {
        let mut tally = Self::default();
        for case in cases {
            *match case.outcome {
                Outcome::Passed => &mut tally.passed,
                Outcome::Skipped => &mut tally.skipped,
                Outcome::Failed(_) => &mut tally.failed,
                Outcome::Broken(_) => &mut tally.broken,
            } += 1;
        }
        tally
    }
}
