//! The built-in evaluator, following its module's files.

use std::sync::Arc;

use postern_backend::Evaluator;
use postern_evaluator::{Engine, Policies};
use postern_module::Module;
use tokio::runtime::Handle;

use super::{LiveModule, announce};
use crate::loading::{PolicyFlags, WorkFlags};

pub struct LiveEngine {
    pub engine: Arc<Engine>,
    pub files: LiveModule<Policies>,
}

impl LiveEngine {
    /// The backend's name in messages and metrics.
    pub const NAME: &str = "evaluator";

    pub fn load(flags: &PolicyFlags, work: &WorkFlags) -> anyhow::Result<Self> {
        let (limits, work) = (flags.limits(), work.limits());
        let (files, policies) = LiveModule::load(flags.paths(), move |paths, problems| {
            let module = Module::load(paths, &[], &limits, problems);
            let policies = Policies::compile(&module, &[], &work, problems);
            (module, policies)
        })?;
        Ok(Self { engine: Arc::new(Engine::new(policies)), files })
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
