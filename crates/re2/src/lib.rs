//! Regular expressions that mean what they mean in RE2.
