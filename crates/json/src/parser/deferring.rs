//! Checks a value without indexing it. It refuses the same input as indexing does, at the same byte.

use std::sync::OnceLock;

use super::Parser;
use crate::Fault;
use crate::document::{Deferred, Slot};

/// A deferred value takes more room than a short one's index, and keys may repeat without end.
const MOST_DEFERRED: usize = 16;

impl Parser<'_> {
    /// Whether the value that comes next, under `key`, is one to defer.
    pub(super) fn is_deferred(&mut self, depth: usize, key: &Slot) -> bool {
        let is_container = matches!(self.next_token(), Some(b'{' | b'['));
        let key = self.index.text(self.input, key);
        is_container
            && self.index.deferred.len() < MOST_DEFERRED
            && self.deferrals.iter().any(|deferral| deferral.depth == depth && deferral.key == key)
    }

    /// Checks one value, and puts its place onto `open`.
    pub(super) fn defer(&mut self, depth: usize) -> Result<(), Fault> {
        let start = self.at;
        self.skip_value(depth)?;
        self.open.push(Slot::Deferred(self.index.deferred.len() as u32));
        self.index.deferred.push(Deferred { range: start..self.at, indexed: OnceLock::new() });
        Ok(())
    }

    #[inline(always)]
    fn skip_value(&mut self, depth: usize) -> Result<(), Fault> {
        match self.next_token() {
            Some(b'"') => self.skip_string(),
            Some(b'{' | b'[') if depth == self.max_depth => Err(Fault::TooDeep(self.max_depth)),
            Some(b'{') => {
                self.at += 1;
                // Half of the objects in `managedFields` are empty.
                if self.take(b'}') { Ok(()) } else { self.skip_members(depth + 1) }
            }
            Some(b'[') => {
                self.at += 1;
                if self.take(b']') { Ok(()) } else { self.skip_items(depth + 1) }
            }
            _ => self.bare_value().map(drop),
        }
    }

    fn skip_items(&mut self, depth: usize) -> Result<(), Fault> {
        loop {
            self.skip_value(depth)?;
            if !self.more(b']', "a comma or ]")? {
                return Ok(());
            }
        }
    }

    fn skip_members(&mut self, depth: usize) -> Result<(), Fault> {
        loop {
            self.expect_key()?;
            self.skip_string()?;
            self.colon()?;
            self.skip_value(depth)?;
            if !self.more(b'}', "a comma or }")? {
                return Ok(());
            }
        }
    }
}
