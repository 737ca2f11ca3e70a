//! A module's `backends`, for a command that ends. They start once, however often it is loaded.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::join_all;
use postern_core::{Catalog, ClusterKind};
use postern_launcher::{Options, Purpose, Running};
use postern_module::Module;
use postern_runtime::Signals;
use postern_source::{Document, Problem, Problems};
use serde_json::Value;
use tokio::sync::Notify;

use super::fake_watcher::FakeWatcher;

/// What backends find as their watcher.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WatcherKind {
    /// A throwaway store and the cluster's objects, both from the context.
    Fake,
    /// The watcher in the options, if there is one.
    Real,
}

/// Starts backends when they are first needed, and stops them at the end.
pub struct Launcher {
    options: Options,
    watcher: WatcherKind,
    launched: RefCell<Vec<Rc<Launched>>>,
    has_failed: Cell<bool>,
    first_launch: Notify,
}

/// One module's backends.
#[derive(Default)]
pub struct Launched {
    /// What tells them from another module's.
    identity: (PathBuf, String),
    /// Their processes and connections.
    pub running: Running,
    fake_watcher: Option<FakeWatcher>,
    failure: RefCell<Option<Problems>>,
    /// An object that they read has been written since they started.
    is_behind: Cell<bool>,
}

impl Launcher {
    /// Nothing starts yet.
    pub fn new(options: Options, watcher: WatcherKind) -> Self {
        let options = Options { purpose: Purpose::Offline, ..options };
        let (launched, has_failed, first_launch) = Default::default();
        Self { options, watcher, launched, has_failed, first_launch }
    }

    /// Whether some backend did not start.
    pub fn has_failed(&self) -> bool {
        self.has_failed.get()
    }

    /// Does a command's work, and ends the backends after it. On a signal it ends them and exits.
    pub async fn around<T>(&self, work: impl Future<Output = T>) -> T {
        let interrupted = async {
            // Until then, a signal ends even a read of standard input, as it does by default.
            self.first_launch.notified().await;
            Ok::<_, postern_runtime::Error>(Signals::handle()?.next().await)
        };
        let ended = tokio::select! {
            result = work => Ok(result),
            Ok(status) = interrupted => Err(status),
        };
        let launched = self.launched.take();
        join_all(launched.iter().map(|it| it.running.stop())).await;
        drop(launched);
        ended.unwrap_or_else(|status| std::process::exit(status.into()))
    }

    /// The module's backends, described, and with `context` as all that they know.
    pub async fn launch(
        &self,
        module: &Module,
        context: &[Document],
    ) -> Result<Rc<Launched>, Problems> {
        if module.spec.backends.is_empty() {
            return Ok(Rc::default());
        }
        let launched = self.find_or_start(module, context).await;
        self.has_failed.set(self.has_failed.get() || launched.is_err());
        launched
    }

    async fn find_or_start(
        &self,
        module: &Module,
        context: &[Document],
    ) -> Result<Rc<Launched>, Problems> {
        let folder = PathBuf::from(".").join(&module.folder);
        let declared = format!("{:?}", (&module.spec.backends, &module.spec.env));
        let identity = (folder.canonicalize().unwrap_or(folder), declared);
        let known = self.launched.borrow().iter().find(|it| it.identity == identity).cloned();
        if let Some(known) = known {
            return known.reset(context).await.map(|()| known);
        }
        self.first_launch.notify_one();
        let (mut options, mut fake_watcher) = (self.options.clone(), None);
        if self.watcher == WatcherKind::Fake {
            let made = FakeWatcher::serve().await.map_err(store_problem)?;
            (options.watcher, options.store) = (Some(made.url.clone()), Some(made.store.clone()));
            fake_watcher = Some(made);
        }
        let running = Running::prepare(module, &options)?;
        let launched = Rc::new(Launched { identity, running, fake_watcher, ..Launched::default() });
        self.launched.borrow_mut().push(launched.clone());
        launched.start(context).await.map(|()| launched)
    }
}

impl Launched {
    /// Makes the backends forget what earlier requests stored, and know `context` alone.
    pub async fn reset(&self, context: &[Document]) -> Result<(), Problems> {
        if let Some(problems) = self.failure.borrow().clone() {
            return Err(problems);
        }
        let Some(fake_watcher) = &self.fake_watcher else { return Ok(()) };
        if fake_watcher.holds(context, &self.catalogs()).await.map_err(store_problem)? {
            return Ok(());
        }
        // Their local copies follow changes with a lag, and only a new process is sure to have none.
        self.running.stop().await;
        self.start(context).await
    }

    /// Their descriptions.
    pub(crate) fn catalogs(&self) -> Vec<Arc<Catalog>> {
        self.running.backends().iter().filter_map(|backend| backend.catalog()).collect()
    }

    /// Stores or deletes an object, if they read its kind.
    pub(crate) fn write(&self, object: &Value, exists: bool) {
        let Some(fake_watcher) = &self.fake_watcher else { return };
        let is_it = |read: &ClusterKind| object["kind"] == read.kind.as_str();
        let is_read =
            self.catalogs().iter().any(|it| it.description().needs.reads.iter().any(is_it));
        // Any backend may ask for a Namespace by its name.
        if is_read || object["kind"] == "Namespace" {
            fake_watcher.write(object, exists);
            self.is_behind.set(self.is_behind.get() || is_read);
        }
    }

    /// Starts them again if their copies lack a write, since nothing says when a copy has it.
    pub(crate) async fn catch_up(&self) -> Result<(), Problems> {
        if !self.is_behind.take() {
            return Ok(());
        }
        self.running.stop().await;
        self.running.start().await
    }

    async fn start(&self, context: &[Document]) -> Result<(), Problems> {
        if let Some(fake_watcher) = &self.fake_watcher {
            fake_watcher.fill(context).await.map_err(store_problem)?;
        }
        self.running
            .start()
            .await
            .inspect_err(|problems| *self.failure.borrow_mut() = Some(problems.clone()))
    }
}

fn store_problem(error: anyhow::Error) -> Problem {
    Problem::general(format!("the backends' temporary store does not work: {error:#}"))
}
