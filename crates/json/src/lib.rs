//! JSON read in place: one parse, no copies.
