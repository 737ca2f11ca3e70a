//! The commands. Each has a module with its `Flags` and a `run`.

mod build;
mod completions;
mod conformance;
mod crds;
mod deploy;
mod destroy;
mod dev;
mod diff;
mod eval;
mod evaluator;
mod gateway;
mod init;
mod list;
mod monitor;
mod prepare;
mod scan;
mod schema;
mod serve;
mod stackset;
mod store;
mod test;
mod watcher;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "one is made per process")]
pub enum Command {
    /// Start a module, in YAML or in the language of an SDK
    Init(init::Flags),
    /// Say what a cluster would do with manifests or reviews, without a cluster
    Eval(eval::Flags),
    /// Run policy tests: Postern's own, and gator's suites
    Test(test::Flags),
    /// Say what a change of policy would change, for manifests, a cluster or an audit log
    Diff(diff::Flags),
    /// Run a module on this machine for a development cluster, and reload it on save
    Dev(dev::Flags),
    /// Write a Helm chart with the module inside, plain manifests and a Zarf package definition
    Build(build::Flags),
    /// Install or upgrade a module in a cluster, and wait until it is ready
    Deploy(deploy::Flags),
    /// Show the modules that a cluster has
    List(list::Flags),
    /// Remove a module from a cluster
    Destroy(destroy::Flags),
    /// Say what policies make of the objects that a cluster already has
    Scan(scan::Flags),
    /// Show the gateways' decisions as they are made
    Monitor(monitor::Flags),
    /// Print the JSON Schema of Postern's files, for editors
    Schema(schema::Flags),
    /// Serve the admission webhook in front of backends that run elsewhere
    Gateway(gateway::Flags),
    /// Run a module's policies as a gRPC backend, for a gateway to call
    Evaluator(evaluator::Flags),
    /// Run the store, watches and schedules, for backends that run elsewhere
    Watcher(watcher::Flags),
    /// Serve the admission webhook and run the policies, all in one process
    Serve(serve::Flags),
    /// Check a backend in any language against the protocol
    Conformance(conformance::Flags),
    /// Unpack a built module in a Pod, and wait for its backends
    #[command(hide = true)]
    Prepare(prepare::Flags),
    /// Print the CustomResourceDefinitions that the watcher needs
    Crds(crds::Flags),
    /// Read and write the store, and back it up
    Store(store::Flags),
    /// Run versioned Stacks of an application, and switch traffic among them
    Stackset(stackset::Flags),
    /// Print the script that completes commands and flags in a shell
    Completions(completions::Flags),
}

impl Command {
    /// Runs the command. An error means that it could not run.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Init(flags) => init::run(flags),
            Self::Dev(flags) => dev::run(flags),
            Self::Completions(flags) => completions::run(flags),
            Self::Eval(flags) => eval::run(flags),
            Self::Diff(flags) => diff::run(flags),
            Self::Test(flags) => test::run(flags),
            Self::Build(flags) => build::run(flags),
            Self::Deploy(flags) => deploy::run(flags),
            Self::List(flags) => list::run(flags),
            Self::Destroy(flags) => destroy::run(flags),
            Self::Scan(flags) => scan::run(flags),
            Self::Monitor(flags) => monitor::run(flags),
            Self::Schema(flags) => schema::run(flags),
            Self::Gateway(flags) => gateway::run(flags),
            Self::Evaluator(flags) => evaluator::run(flags),
            Self::Watcher(flags) => watcher::run(flags),
            Self::Serve(flags) => serve::run(flags),
            Self::Conformance(flags) => conformance::run(flags),
            Self::Prepare(flags) => prepare::run(flags),
            Self::Crds(flags) => crds::run(&flags),
            Self::Store(flags) => store::run(flags),
            Self::Stackset(flags) => stackset::run(flags),
        }
    }
}
