//! Whole passes against a cluster in memory, where any write can be made to fail.

mod children;
mod configuration;
mod fake;
mod lifecycle;
mod metrics;
mod segments;
mod traffic;
