//! What every callback can reach: the store, the cluster and the trace.

use std::sync::Arc;
use std::time::Instant;

use postern_cluster::ClusterArgs;
use postern_runtime::trace::TraceContext;
use postern_schema::Kinds;
use postern_watcher_client::operator::OperatorWrites;
use tokio::sync::OnceCell;

use crate::reads::Reads;
use crate::{Object, Result, Store};

/// What all callbacks of a process share.
pub(crate) struct Environment {
    pub(crate) kinds: Kinds,
    /// Where to find the cluster. A unit test never looks for one.
    pub(crate) cluster: Option<ClusterArgs>,
    pub(crate) client: OnceCell<kube::Client>,
    pub(crate) field_manager: String,
    pub(crate) reads: Reads,
    /// Without a watcher there are none.
    pub(crate) writes: Option<Arc<dyn OperatorWrites>>,
}

/// What every callback can reach. A clone may outlive the call.
#[derive(Clone)]
pub struct Context {
    pub(crate) store: Store,
    pub(crate) trace: TraceContext,
    pub(crate) deadline: Instant,
    pub(crate) dry_run: bool,
    pub(crate) environment: Arc<Environment>,
}

impl Context {
    /// The capability's store. It needs [`crate::Capability::with_store`].
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Whether this is an admission request that will not be stored. The store then writes nothing;
    /// any other side effect is the callback's to leave out.
    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// The binding's span, to pass on with calls to other services.
    pub fn trace(&self) -> &TraceContext {
        &self.trace
    }

    /// When the callback is given up on, and dropped at its next `await`.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// A client of the API server, found as `kubectl` finds it and shared by all callbacks. A status
    /// that is written through it, under the default field manager, does not wake a reconciler.
    pub async fn client(&self) -> Result<kube::Client> {
        let connect = async || -> Result<_> {
            let unset = "a unit test has no cluster; give one to `Harness::with_client`";
            let Environment { cluster, field_manager, .. } = &*self.environment;
            Ok(cluster.as_ref().ok_or(unset)?.connect_as(field_manager).await?)
        };
        self.environment.client.get_or_try_init(connect).await.cloned()
    }

    /// One object, from a local copy that the watcher feeds. It needs [`crate::Capability::reads`].
    pub async fn read<K: Object<DynamicType = ()>>(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<K>> {
        self.environment.reads.get(namespace, name, &self.store.stale_reads).await
    }

    /// The objects of one namespace, or of all, from the same copy.
    pub async fn read_all<K: Object<DynamicType = ()>>(
        &self,
        namespace: Option<&str>,
    ) -> Result<Vec<K>> {
        self.environment.reads.list(namespace, &self.store.stale_reads).await
    }
}
