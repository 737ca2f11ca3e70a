/// Why some bytes are not a document. It never quotes them, because they may hold a Secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault} at byte {offset}")]
pub struct Error {
    /// What was wrong.
    pub fault: Fault,
    /// Where, counted from the start of the input.
    pub offset: usize,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The input stops in the middle of a value.
    #[error("the JSON ends too early")]
    Truncated,
    /// The grammar wanted something else.
    #[error("invalid JSON: expected {0}")]
    Expected(&'static str),
    /// The input is not UTF-8.
    #[error("the JSON is not UTF-8")]
    NotUtf8,
    /// A number does not fit a 64-bit float.
    #[error("a JSON number is out of range")]
    NumberOutOfRange,
    /// Arrays and objects nest past the limit.
    #[error("the JSON nests deeper than the limit of {0} levels")]
    TooDeep(usize),
    /// The input is longer than the index can address.
    #[error("the JSON is larger than the limit of 4 GiB")]
    TooLarge,
}
