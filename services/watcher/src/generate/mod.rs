//! Generated objects: what may be written, whose each one is, and the writes themselves.

mod mark;
mod outputs;
mod repair;
#[cfg(test)]
mod tests;
mod wanted;
mod writer;

pub(crate) use mark::{Origin, Trigger, selector};
pub(crate) use outputs::{Output, Outputs};
pub(crate) use wanted::Wanted;
pub(crate) use writer::{Fault, Memory, Writer};
