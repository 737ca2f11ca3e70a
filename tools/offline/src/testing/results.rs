//! What became of each case, and which rules the cases reached.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use postern_core::{Handled, Verdict};
use postern_source::{Document, FieldPath, Problem, Problems, printable};

use crate::{Admission, DiffLine};

/// One line of the account of a failure. It is safe for a terminal.
pub enum Line {
    /// A sentence, or a heading.
    Text(String),
    /// A part of the difference that the line above it introduces.
    Diff(DiffLine),
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

/// How a case ended.
pub enum Outcome {
    /// The policies did what it expects.
    Passed,
    /// It asks not to be run.
    Skipped,
    /// The policies did something else.
    Failed(Vec<Line>),
    /// The case could not run.
    Broken(Problems),
}

impl Outcome {
    pub(super) fn from_mismatches(lines: Vec<Line>) -> Self {
        if lines.is_empty() { Self::Passed } else { Self::Failed(lines) }
    }
}

impl From<Problem> for Outcome {
    fn from(problem: Problem) -> Self {
        Self::Broken(problem.into())
    }
}

/// One case that has ended.
pub struct CaseResult {
    /// The Test's name, or that of a Suite's test.
    pub group: String,
    /// Empty where the result is that of the whole group.
    pub name: String,
    /// The file that holds it.
    pub file: String,
    /// Where it starts in that file.
    pub line: usize,
    /// How it ended.
    pub outcome: Outcome,
    /// How long it took.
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
    /// In the order in which they ran.
    pub cases: Vec<CaseResult>,
    /// Warnings and notes, from reading files and loading policies.
    pub warnings: Problems,
    warned: HashSet<String>,
    /// Whether each rule ran, by the policies that it was loaded from and its id.
    reached: IndexMap<(Vec<PathBuf>, Arc<str>), bool>,
    last_ended: Instant,
}

impl Default for Results {
    fn default() -> Self {
        Self {
            cases: Vec::new(),
            warnings: Problems::default(),
            warned: HashSet::new(),
            reached: IndexMap::new(),
            last_ended: Instant::now(),
        }
    }
}

impl Results {
    /// Records the case that stands at `path` in `document`.
    pub(super) fn record(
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
    pub(super) fn settle<T>(&mut self, value: Option<T>, problems: Problems) -> Result<T, Outcome> {
        match value.filter(|_| !problems.has_errors()) {
            Some(value) => {
                let warned = &mut self.warned;
                self.warnings.extend(
                    problems.into_iter().filter(|problem| warned.insert(problem.to_string())),
                );
                Ok(value)
            }
            None => Err(Outcome::Broken(problems)),
        }
    }

    /// Notes rules that tests should reach.
    pub(super) fn expect_rules(
        &mut self,
        policies: &[PathBuf],
        rules: impl IntoIterator<Item = Arc<str>>,
    ) {
        for rule in rules {
            self.reached.entry((policies.to_vec(), rule)).or_insert(false);
        }
    }

    /// Notes the rules that ran. One that a filter, a condition or an exception kept out did not.
    pub(super) fn reach(&mut self, policies: &[PathBuf], admission: &Admission) {
        let ran = admission.findings.iter().filter(|finding| {
            !matches!(finding.outcome.verdict, Verdict::Skipped(_) | Verdict::Exempt(_))
        });
        self.reached
            .extend(ran.map(|finding| ((policies.to_vec(), finding.binding.clone()), true)));
        let generated = (admission.generations.iter())
            .filter(|(_, handled)| !matches!(handled, Handled::Skipped(_) | Handled::Exempt(_)));
        self.reached.extend(generated.map(|(rule, _)| ((policies.to_vec(), rule.clone()), true)));
    }

    /// How many rules the tests could reach.
    pub fn rule_count(&self) -> usize {
        self.reached.len()
    }

    /// The rules that no case ran.
    pub fn unreached(&self) -> impl Iterator<Item = &str> {
        self.reached.iter().filter(|(_, reached)| !**reached).map(|((_, rule), _)| &**rule)
    }
}

/// How many cases ended each way.
#[derive(Default)]
pub struct Tally {
    /// See [`Outcome::Passed`].
    pub passed: usize,
    /// See [`Outcome::Skipped`].
    pub skipped: usize,
    /// See [`Outcome::Failed`].
    pub failed: usize,
    /// See [`Outcome::Broken`].
    pub broken: usize,
}

impl Tally {
    /// Counts `cases`.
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
