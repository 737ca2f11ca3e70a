//! Generated objects: what may be written, whose each one is, and the writes themselves.
//!
//! [`Generation`] decides what one rule's job for one trigger is to do. A [`Pass`] does it.
//! A [`Preview`] tells a scan what those jobs would write.

mod audit;
mod desired;
mod fingerprint;
mod forecast;
mod generation;
mod mark;
mod memory;
mod output;
mod outputs;
mod ownership;
mod pass;
mod preview;
mod repair;
mod replacement;
mod retirement;
#[cfg(test)]
mod tests;
mod writer;

use desired::Desired;
pub(crate) use generation::Generation;
pub(crate) use mark::{Origin, selector};
pub(crate) use memory::Memory;
use output::Output;
pub(crate) use pass::Pass;
pub(crate) use preview::{Preview, Whose};
use writer::WriteError;
