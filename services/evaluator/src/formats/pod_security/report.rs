//! Turns what controls find into messages.

use std::fmt::Arguments;

use super::controls::Control;
use super::exclusion::Excused;
use super::field::{Field, Malformed, Owner};
use super::standard::Level;

/// The violations that a denial spells out. It counts the rest.
const MOST_LISTED: usize = 100;

#[derive(Default)]
pub(super) struct Violations {
    messages: Vec<String>,
    unlisted: usize,
}

impl Violations {
    /// The messages, with the fault that ended the inspection if there was one.
    pub(super) fn finish(mut self, malformed: Option<Malformed>) -> Vec<String> {
        if self.unlisted > 0 {
            self.messages.push(format!("and {} more Pod Security violations", self.unlisted));
        }
        self.messages.extend(malformed.map(|Malformed(message)| message));
        self.messages
    }
}

/// Where one control puts its findings.
pub(super) struct Report<'a> {
    /// The rule's level, which may be above the control's.
    pub(super) level: Level,
    control: &'a Control,
    excused: Excused,
    violations: &'a mut Violations,
}

impl<'a> Report<'a> {
    pub(super) fn new(
        level: Level,
        control: &'a Control,
        excused: Excused,
        violations: &'a mut Violations,
    ) -> Self {
        Self { level, control, excused, violations }
    }

    /// Notes that `owner` must do something, unless an exclusion covers it.
    pub(super) fn must(&mut self, owner: Owner<'_>, remedy: Arguments<'_>) {
        if self.excused.covers(owner) {
            return;
        }
        if self.violations.messages.len() < MOST_LISTED {
            let (level, name) = (self.control.level.as_str(), self.control.name);
            self.violations
                .messages
                .push(format!("{owner} must {remedy} ({level} control {name})"));
        } else {
            self.violations.unlisted += 1;
        }
    }

    pub(super) fn must_set(&mut self, field: &Field<'_>, value: &str) {
        self.must(field.owner, format_args!("set {field} to {value}"));
    }

    pub(super) fn must_remove(&mut self, field: &Field<'_>) {
        self.must(field.owner, format_args!("remove {field}"));
    }
}
