//! The built-in evaluator, following its module's files.

use std::path::PathBuf;
use std::sync::Arc;

use postern_backend::Evaluator;
use postern_evaluator::{Engine, Policies, WatcherSource};
use postern_module::Module;
use postern_runtime::grpc::Endpoints;
use postern_source::read_path;
use tokio::runtime::Handle;

use super::{LiveModule, announce};
use crate::loading::{PolicyFlags, WorkFlags, split_paths};

#[derive(clap::Args)]
pub struct EngineFlags {
    #[command(flatten)]
    pub policies: PolicyFlags,

    /// Cluster objects for policies to read, such as Namespaces, parameters and CRDs (may be repeated)
    #[arg(long, env = "POSTERN_CONTEXT", value_name = "PATH")]
    context: Vec<PathBuf>,

    #[command(flatten)]
    work: WorkFlags,

    /// See [`Module::may_have_unlisted_backends`].
    #[arg(skip)]
    pub behind_gateway: bool,
}

pub struct LiveEngine {
    pub engine: Arc<Engine>,
    pub files: LiveModule<Policies>,
}

impl LiveEngine {
    /// The backend's name in messages and metrics.
    pub const NAME: &str = postern_launcher::EVALUATOR;

    pub fn load(flags: &EngineFlags, has_watcher: bool) -> anyhow::Result<Self> {
        let may_have_unlisted_backends = flags.behind_gateway;
        let (limits, work) = (flags.policies.limits(), flags.work.limits());
        let (paths, context) = (flags.policies.paths(), split_paths(&flags.context));
        let compile = if has_watcher { Policies::compile_for_cluster } else { Policies::compile };
        let (files, policies) =
            LiveModule::load([&paths[..], &context].concat(), move |problems| {
                let context: Vec<_> =
                    context.iter().flat_map(|path| read_path(path, &limits, problems)).collect();
                let module = Module {
                    may_have_unlisted_backends,
                    ..Module::load(&paths, &context, &limits, problems)
                };
                let policies = compile(&module, &context, &work, problems);
                (module, policies)
            })?;
        Ok(Self { engine: Arc::new(Engine::new(policies)), files })
    }

    /// Keeps a copy of the cluster objects that the policies read, if there is a watcher.
    pub fn read_cluster_from(&self, watcher: Option<Endpoints>) {
        if let Some(watcher) = watcher {
            self.engine.read_cluster_from(Arc::new(WatcherSource::new(watcher)));
        }
    }

    /// Gives the engine each later revision, then calls `reloaded` from a thread that may block.
    pub async fn follow(
        self,
        mut reloaded: impl FnMut(&Module) + Send + 'static,
    ) -> anyhow::Result<()> {
        let (Self { engine, files }, runtime) = (self, Handle::current());
        announce_engine(&engine).await;
        files.follow(move |module, policies| {
            engine.replace(policies);
            reloaded(module);
            runtime.block_on(announce_engine(&engine));
        })
    }
}

async fn announce_engine(engine: &Engine) {
    if let Ok(Some(description)) = engine.describe("").await {
        announce(LiveEngine::NAME, &description);
    }
}
