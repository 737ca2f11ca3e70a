//! Where a comparison's results go, and the exit status that they add up to.

use std::io;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use postern_offline::comparison::{Case, Difference, Progress, Reporter, Summary};
use postern_source::Problems;

use super::{json, markdown, table};
use crate::terminal::{Stdout, report};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people
    #[value(alias = "text")]
    Table,
    /// A line of JSON for each request that differs, then one with the summary
    Json,
    /// For a comment on a pull request
    Markdown,
}

pub struct Output {
    format: Format,
    details: bool,
    out: Stdout,
    /// Drawn on standard error, and only if that is a terminal.
    bar: ProgressBar,
    template: &'static str,
    has_errors: bool,
}

impl Output {
    pub fn new(format: Format, details: bool) -> Self {
        let out =
            if format == Format::Table { Stdout::for_people() } else { Stdout::for_programs() };
        Self { format, details, out, bar: ProgressBar::hidden(), template: "", has_errors: false }
    }

    pub fn finish(mut self, summary: Option<&Summary>) -> io::Result<ExitCode> {
        self.bar.finish_and_clear();
        let is_complete = !self.has_errors;
        if let Some(summary) = summary {
            self.out.print(|out| match self.format {
                Format::Table => table::write(out, summary, is_complete),
                Format::Json => json::write_summary(out, summary, is_complete),
                Format::Markdown => markdown::write(out, summary, is_complete),
            });
        }
        self.out.finish()?;
        let differs = summary.filter(|_| is_complete).map(|it| it.differences() > 0);
        Ok(ExitCode::from(differs.map_or(crate::COULD_NOT_RUN, u8::from)))
    }
}

impl Reporter for Output {
    fn add(&mut self, case: &Case, difference: &Difference) {
        let write = match self.format {
            Format::Json => json::write_request,
            Format::Table if self.details => table::write_request,
            _ => return,
        };
        self.bar.suspend(|| self.out.print(|out| write(out, case, difference)));
    }

    fn report(&mut self, problems: &Problems) {
        self.has_errors |= problems.has_errors();
        self.bar.suspend(|| report(problems));
    }

    fn progress(&mut self, progress: Progress) {
        let (template, done, total) = match progress {
            Progress::Bytes(done, None) => ("{spinner} {bytes} of the log", done, None),
            Progress::Bytes(done, total) => {
                ("{bar:30} {bytes}/{total_bytes}, {eta} left", done, total)
            }
            Progress::Objects(done, total) => ("{bar:30} {pos}/{len} objects", done, total),
        };
        if template != self.template {
            let style = ProgressStyle::with_template(template);
            self.bar.finish_and_clear();
            self.bar = ProgressBar::no_length()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            self.template = template;
        }
        total.into_iter().for_each(|total| self.bar.set_length(total));
        self.bar.set_position(done);
    }
}
