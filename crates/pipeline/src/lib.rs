//! The one admission pipeline: match, call backends, chain patches, merge verdicts.
