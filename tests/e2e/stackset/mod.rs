//! `postern stackset` on a real control plane. Each controller has only the roles that
//! `postern stackset rbac` prints.

mod bad_input;
mod children;
mod commands;
mod manifests;
mod operation;
mod rollout;
mod site;
mod takeover;
mod upstream;
mod walkthrough;
