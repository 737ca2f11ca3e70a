//! Admission without a cluster, for `eval` and `test`: this plays the API server's part.

mod admission;
mod backends;
mod client;
mod diff;
mod engine;
mod envelope;
mod phase;
mod preparation;
mod request;
mod stand_in;
mod terminal;

pub use admission::{Admission, denials};
pub use backends::{Launcher, Surroundings};
pub use client::Client;
pub use diff::{diff, is_secret};
pub use engine::{Engine, Loader, block_on};
pub use phase::OnlyPhase;
pub use request::{Request, is_review, learn_kinds};
pub use terminal::{BAD, GOOD, NOTICE, QUIET, Stdout, TextOrJson, count, printable_json, report};
