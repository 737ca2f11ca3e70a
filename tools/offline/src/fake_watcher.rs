//! The watcher's part where there is none: a throwaway store, and the context as the cluster.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::stream::{self, BoxStream, StreamExt};
use postern_core::{Catalog, GroupVersion};
use postern_module::API_VERSION;
use postern_proto::v1::cluster_server::{Cluster, ClusterServer};
use postern_proto::v1::{self, ClusterObject};
use postern_runtime::Lifecycle;
use postern_runtime::grpc::{GrpcFlags, Server};
use postern_source::{Document, FieldPath, Problems};
use postern_watcher::{Backends, Store, StoreLimits};
use postern_watcher_client::StoreClient;
use serde_json::Value;
use tonic::{Request, Response, Status};

/// Values by capability and key.
type Keys = BTreeMap<(String, String), String>;

/// Objects by group, kind, namespace and name.
type ByIdentity = BTreeMap<[String; 4], Value>;

pub struct FakeWatcher {
    pub url: String,
    pub store: StoreClient,
    objects: Objects,
}

#[derive(Clone, Default)]
struct Objects(Arc<Mutex<ByIdentity>>);

impl FakeWatcher {
    /// Serves on loopback until the process ends.
    pub async fn serve() -> anyhow::Result<Self> {
        let (folder, lifecycle) = (tempfile::tempdir()?, Lifecycle::default());
        let store = Store::embedded(folder.path().join("store.redb"), StoreLimits::default());
        let service = store.service(&Backends::new([]), &lifecycle);
        let store = StoreClient::in_process(service.clone());
        // A write opens the file, which then lives on without a name, and goes with the process.
        let opener = store.capability("postern");
        opener.set("open", "", None).await?;
        opener.remove("open").await?;
        drop(folder);

        let listener = GrpcFlags::default().listen_privately((Ipv4Addr::LOCALHOST, 0).into())?;
        let objects = Objects::default();
        let url = format!("http://{}", listener.address());
        let server = Server::new(postern_proto::DESCRIPTORS).with_service(service);
        server
            .with_service(ClusterServer::new(objects.clone()))
            .with_service(postern_watcher::operator::without_cluster())
            .serve(listener, &lifecycle)
            .await?;
        Ok(Self { url, store, objects })
    }

    /// Whether backends with these descriptions would find `context`, and nothing else.
    pub async fn holds(
        &self,
        context: &[Document],
        catalogs: &[Arc<Catalog>],
    ) -> anyhow::Result<bool> {
        let reads = catalogs.iter().any(|it| !it.description().needs.reads.is_empty());
        let same_objects = *self.objects.lock() == objects_in(context);
        Ok((same_objects || !reads) && self.keys().await? == keys_in(context))
    }

    /// Replaces all that it holds with `context`.
    pub async fn fill(&self, context: &[Document]) -> anyhow::Result<()> {
        *self.objects.lock() = objects_in(context);
        for held in self.store.usage().await?.capabilities {
            self.store.capability(&held.name).clear().await?;
        }
        for ((capability, key), value) in keys_in(context) {
            self.store.capability(&capability).set(&key, &value, None).await?;
        }
        Ok(())
    }

    /// Stores or deletes one object. Only a backend that starts afterwards is sure to know.
    pub fn write(&self, object: &Value, exists: bool) {
        match exists {
            true => self.objects.lock().insert(identity(object), object.clone()),
            false => self.objects.lock().remove(&identity(object)),
        };
    }

    async fn keys(&self) -> anyhow::Result<Keys> {
        let mut keys = Keys::new();
        for held in self.store.usage().await?.capabilities {
            let entries = self.store.capability(&held.name).list("").await?;
            keys.extend(
                entries
                    .into_iter()
                    .map(|it| ((held.name.clone(), it.key), it.value.unwrap_or_default())),
            );
        }
        Ok(keys)
    }
}

fn objects_in(context: &[Document]) -> ByIdentity {
    context.iter().map(|document| (identity(document.value()), document.value().clone())).collect()
}

fn identity(object: &Value) -> [String; 4] {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let group = GroupVersion::of(text("/apiVersion"), "").group;
    [group, text("/kind"), text("/metadata/namespace"), text("/metadata/name")].map(str::to_owned)
}

/// The evaluator has reported any fault in these documents.
fn keys_in(context: &[Document]) -> Keys {
    let mut keys = Keys::new();
    for store in context
        .iter()
        .filter(|it| (it.api_version(), it.kind()) == (Some(API_VERSION), Some("Store")))
    {
        let data: Option<BTreeMap<String, String>> =
            store.parse(&FieldPath::root().key("data"), &mut Problems::default());
        let capability = store.name().unwrap_or_default();
        keys.extend(
            data.into_iter().flatten().map(|(key, value)| ((capability.into(), key), value)),
        );
    }
    keys
}

impl Objects {
    fn lock(&self) -> MutexGuard<'_, ByIdentity> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn of_kind(&self, group: &str, kind: &str) -> Vec<ClusterObject> {
        let objects = self.lock();
        let found =
            objects.iter().filter(|(identity, _)| identity.iter().take(2).eq([group, kind]));
        let found = found.map(|([.., namespace, name], object)| ClusterObject {
            namespace: namespace.clone(),
            name: name.clone(),
            resource_version: 0,
            json: object.to_string().into(),
        });
        found.collect()
    }
}

#[tonic::async_trait]
impl Cluster for Objects {
    async fn subscribe_kind(
        &self,
        request: Request<v1::SubscribeKindRequest>,
    ) -> Result<Response<BoxStream<'static, Result<v1::SubscribeKindResponse, Status>>>, Status>
    {
        let kind = request.into_inner().kind.unwrap_or_default();
        let chunk = |snapshot_start, objects, snapshot_end| {
            Ok(v1::SubscribeKindResponse {
                snapshot_start,
                objects,
                removed: Vec::new(),
                snapshot_end,
                freshness: None,
            })
        };
        let objects = self.of_kind(&kind.group, &kind.kind).into_iter();
        let mut chunks = vec![chunk(true, Vec::new(), false)];
        chunks.extend(objects.map(|object| chunk(false, vec![object], false)));
        chunks.push(chunk(false, Vec::new(), true));
        Ok(Response::new(stream::iter(chunks).chain(stream::pending()).boxed()))
    }

    async fn get_namespace(
        &self,
        request: Request<v1::GetNamespaceRequest>,
    ) -> Result<Response<v1::GetNamespaceResponse>, Status> {
        let found =
            self.of_kind("", "Namespace").into_iter().rfind(|it| it.name == request.get_ref().name);
        Ok(Response::new(v1::GetNamespaceResponse { json: found.unwrap_or_default().json }))
    }
}
