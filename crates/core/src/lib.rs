//! Postern's model, without I/O: reviews, bindings, matching, exceptions and verdicts.
