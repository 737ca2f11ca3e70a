//! `Admit`: many admission calls on one gRPC stream, which spares each its headers and its set-up.

mod answers;
mod calls;
#[cfg(test)]
mod tests;

pub(super) use answers::Answers;
pub(super) use calls::AdmitStream;

/// The id of the notice that a replica is shutting down.
const CLOSING: u64 = 0;
