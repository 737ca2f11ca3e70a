use crate::{Action, Operation, Subject};

/// How much of an object's life a filter is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    /// The one operation at hand.
    Event,
    /// The object as it stands, however it came to be so.
    State,
    /// All of it, from creation to deletion.
    Lifetime,
}

impl Extent {
    /// For the filter of a binding. What is generated or held must not come and go with the last event.
    pub(crate) fn of_binding(action: &Action) -> Self {
        match action {
            Action::Finalize { .. } => Self::Lifetime,
            Action::Reconcile { generates: Some(_), .. } => Self::State,
            _ => Self::Event,
        }
    }

    /// For the filter of an exception to that binding.
    pub(crate) fn of_exception(action: &Action) -> Self {
        if Self::of_binding(action) == Self::Event { Self::Event } else { Self::State }
    }

    pub(super) fn includes(self, wanted: Operation, subject: &Subject<'_>) -> bool {
        match self {
            Self::Event => wanted == subject.operation,
            Self::State => wanted.writes(),
            Self::Lifetime => true,
        }
    }
}
