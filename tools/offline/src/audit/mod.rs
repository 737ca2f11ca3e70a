//! An API server's audit log, as the admission requests that it records.

mod attempt;
mod connection;
mod event;
mod history;
mod log;
mod patch;
mod reader;
mod stages;
#[cfg(test)]
mod tests;

pub(crate) use attempt::{Attempt, attempts};
pub(crate) use event::{Event, ObjectRef, events_in};
pub(crate) use history::{History, Key};
pub(crate) use log::{Place, is_log};
pub(crate) use reader::{Batch, Reader};
pub(crate) use stages::Stages;
