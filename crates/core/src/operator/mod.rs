//! What an operator's writes mean. The watcher makes them, and a test harness foretells them.

mod child;
mod status;

pub use child::Child;
pub use status::{Condition, next_status};

/// Which updates of an object wake a binding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Updates {
    /// All, but a reconciling binding is not woken by a status that its own backend wrote.
    #[default]
    Usual,
    /// All.
    All,
    /// Those that change `metadata.generation`. For a kind that has none, the usual ones.
    Generation,
}
