//! Faults in users' files, and how they are shown.

mod problem;
mod problems;
mod snippet;
mod text;

pub use problem::{Problem, Severity};
pub use problems::Problems;
pub use text::printable;
