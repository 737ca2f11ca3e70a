//! Where results go, and the exit status that they add up to.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use postern_core::Catalog;
use postern_offline::eval::{Judged, Reporter};
use postern_source::Problems;

use super::{json, sarif, text};
use crate::terminal::{Stdout, count, report};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people
    Text,
    /// A line of JSON for each object
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

pub struct Output {
    format: Format,
    explain: bool,
    fail_on_warnings: bool,
    out: Stdout,
    log: sarif::Log,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    objects: usize,
    denied: usize,
    denied_pods: usize,
    /// The objects with a warning, their own or their Pod's.
    warned: usize,
    errors: usize,
}

impl Output {
    pub fn new(format: Format, explain: bool, fail_on_warnings: bool) -> Self {
        let out =
            if format == Format::Text { Stdout::for_people() } else { Stdout::for_programs() };
        let (log, counts) = Default::default();
        Self { format, explain, fail_on_warnings, out, log, counts }
    }

    pub fn finish(self) -> io::Result<ExitCode> {
        let Self { format, fail_on_warnings, mut out, log, counts, .. } = self;
        let Counts { objects, denied, denied_pods, errors, .. } = counts;
        let warned = if fail_on_warnings { counts.warned } else { 0 };
        let remarks = [
            (denied_pods, format!("; {} denied", count(denied_pods, "Pod"))),
            (warned, format!("; {warned} with warnings")),
            (errors, format!("; {} in the input", count(errors, "error"))),
        ];
        let remarks: String = remarks.into_iter().filter(|it| it.0 > 0).map(|it| it.1).collect();
        match format {
            Format::Sarif => out.print(|out| log.write(out)),
            Format::Text if objects > 1 || objects == 1 && !remarks.is_empty() => {
                out.print(|out| {
                    let (all, allowed) = (count(objects, "object"), objects - denied);
                    writeln!(out, "\n{all}: {allowed} allowed, {denied} denied{remarks}")
                })
            }
            _ => {}
        }
        out.finish()?;
        let fails = denied + denied_pods + warned > 0;
        Ok(ExitCode::from(if errors > 0 { crate::COULD_NOT_RUN } else { u8::from(fails) }))
    }
}

impl Reporter for Output {
    fn begin(&mut self, catalogs: &[Arc<Catalog>]) {
        self.log.describe(catalogs);
    }

    fn add(&mut self, judged: &Judged) {
        let (own, pod) = (&judged.admission, judged.pod.as_ref().map(|pod| &pod.admission));
        self.counts.objects += 1;
        self.counts.denied += usize::from(!own.allowed);
        self.counts.denied_pods += usize::from(pod.is_some_and(|pod| !pod.allowed));
        self.counts.warned +=
            usize::from(pod.iter().chain([&own]).any(|it| !it.warnings.is_empty()));
        match self.format {
            Format::Text => self.out.print(|out| text::write(out, judged, self.explain)),
            Format::Json => self.out.print(|out| json::write(out, judged)),
            Format::Sarif => self.log.add(judged),
        }
        if self.explain && self.format != Format::Text {
            // There is nowhere left to report that standard error is closed.
            let _ = text::write(&mut anstream::stderr(), judged, true);
        }
    }

    fn report(&mut self, problems: &Problems) {
        self.counts.errors += problems.iter().filter(|problem| problem.is_error()).count();
        problems.iter().for_each(|problem| self.log.notify(problem));
        report(problems);
    }
}
