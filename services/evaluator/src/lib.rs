//! The built-in policy backend.
