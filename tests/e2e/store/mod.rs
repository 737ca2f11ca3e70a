//! The store, schedules and leadership, in `postern watcher` and in `postern serve`.

mod backend;
mod commands;
mod contract;
mod embedded;
mod entries;
mod fixtures;
mod history;
mod identity;
mod outages;
mod rules;
mod schedules;
