//! Where a scan's progress and results go, and the exit status that they add up to.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use postern_source::{Problem, printable};
use postern_watcher::effect::Effect;
use postern_watcher::scan::{Groups, Ledger, Observer};
use postern_watcher::watches::Resource;

use super::{json, text};
use crate::terminal::{Stdout, TextOrJson, count, printable_json, report};

pub struct Output {
    format: TextOrJson,
    details: bool,
    out: Stdout,
    /// Drawn on standard error, and only if that is a terminal.
    progress: ProgressBar,
    /// By what they do.
    effects: BTreeMap<&'static str, usize>,
    errors: usize,
}

impl Observer for Output {
    fn start_page(&mut self, resource: &Resource, remaining: u64) {
        self.progress.set_message(printable(&resource.to_string()).into_owned());
        self.progress.set_length(self.progress.position().saturating_add(remaining));
    }

    fn advance(&mut self) {
        self.progress.inc(1);
    }

    fn effect(&mut self, effect: Effect) {
        *self.effects.entry(effect.change.as_str()).or_default() += 1;
        let Self { format, details, out, progress, .. } = self;
        progress.suspend(|| {
            out.print(|out| match format {
                TextOrJson::Json => writeln!(out, "{}", printable_json(&json::of_effect(&effect))),
                TextOrJson::Text => text::write_effect(out, &effect, *details),
            });
        });
    }

    fn gap(&mut self, reason: String) {
        self.errors += 1;
        self.progress.suspend(|| report(&Problem::general(reason).into()));
    }
}

impl Output {
    pub fn new(format: TextOrJson, details: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}");
        let progress = ProgressBar::new(0)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_message("the objects that policies read");
        let out = Stdout::for_programs();
        Self { format, details, out, progress, effects: BTreeMap::new(), errors: 0 }
    }

    /// An object to which no rule applies is not counted.
    pub fn finish(self, ledger: &Ledger, groups: &Groups) -> io::Result<ExitCode> {
        let Self { format, details, mut out, progress, effects, errors } = self;
        progress.finish_and_clear();
        if format == TextOrJson::Text && !effects.is_empty() {
            let sums: Vec<_> = effects.iter().map(|(verb, sum)| format!("{verb} {sum}")).collect();
            out.print(|out| writeln!(out, "\nWould {}.\n", sums.join(", ")));
        }
        let (mut objects, mut denied) = (0, 0);
        for family in ledger.families() {
            objects += 1;
            denied += usize::from(!family.is_allowed());
            out.print(|out| match format {
                TextOrJson::Json => {
                    writeln!(out, "{}", printable_json(&json::of_family(&family, groups)))
                }
                TextOrJson::Text if details => text::write_details(out, &family),
                TextOrJson::Text => Ok(()),
            });
        }
        if format == TextOrJson::Text {
            let gaps = match errors {
                0 => String::new(),
                _ => format!("; incomplete: {}", count(errors, "error")),
            };
            let (total, allowed) = (count(objects, "object"), objects - denied);
            out.print(|out| {
                text::write_table(out, groups)?;
                writeln!(out, "{total}: {allowed} allowed, {denied} denied{gaps}")
            });
        }
        out.finish()?;
        Ok(ExitCode::from(if errors > 0 { crate::COULD_NOT_RUN } else { u8::from(denied > 0) }))
    }
}
