//! Postern beside its peers, in one run.
