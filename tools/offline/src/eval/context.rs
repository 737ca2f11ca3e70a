//! The objects that a cluster already has: from files, and from a real one.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures::StreamExt;
use postern_core::ClusterKind;
use postern_evaluator::ClusterSource;
use postern_proto::v1::{self, SubscribeKindRequest};
use postern_schema::Kinds;
use postern_source::{Document, Problem, Problems};
use postern_watcher::watches::Watches;
use serde_json::{Value, json};

use super::inputs::{is_namespace, read_all};
use crate::scan::Direct;
use crate::stored::server_reads;
use crate::{Engine, Loader};

/// Where the objects that policies read come from.
#[derive(Clone, Default)]
pub struct ContextOptions {
    /// Files, folders, or `-` for standard input.
    pub paths: Vec<PathBuf>,
    /// A cluster, whose objects hide their namesakes in the files.
    pub cluster: Option<Watches>,
}

pub(crate) struct Context {
    pub(crate) documents: Vec<Document>,
    cluster: Option<Arc<dyn ClusterSource>>,
    /// The Namespaces among the documents, by name.
    namespaces: HashMap<String, Document>,
    /// The cluster's objects that its API server consults, such as definitions and LimitRanges.
    served: Vec<Value>,
}

impl Context {
    pub(crate) async fn read(
        options: &ContextOptions,
        loader: &Loader,
        problems: &mut Problems,
    ) -> Self {
        let documents = read_all(&options.paths, &loader.files, problems);
        let namespaces = documents.iter().filter(|it| is_namespace(it.value()));
        let namespaces =
            namespaces.filter_map(|it| Some((it.name()?.into(), it.clone()))).collect();
        let mut served = Vec::new();
        let cluster =
            options.cluster.clone().map(|it| Arc::new(Direct(it)) as Arc<dyn ClusterSource>);
        if let Some(cluster) = &cluster {
            for kind in server_reads() {
                match list(&**cluster, &kind).await {
                    Ok(objects) => served.extend(objects),
                    Err(cause) => {
                        problems.push(unlisted(&kind, "the API server reads", &cause).as_warning())
                    }
                }
            }
        }
        Self { documents, cluster, namespaces, served }
    }

    /// An engine whose policies read these objects.
    pub(crate) async fn load(
        &self,
        loader: &Loader,
        policies: &[PathBuf],
        problems: &mut Problems,
    ) -> Option<Engine> {
        let Some(cluster) = &self.cluster else {
            return loader.load(policies, &self.documents, problems).await;
        };
        let engine =
            loader.load_for_cluster(policies, &self.documents, cluster.clone(), problems).await?;
        engine.evaluator.assume_empty_store();
        self.served.iter().for_each(|object| engine.remember(object));
        let mut failures = engine.evaluator.sync_cluster().await;
        // Those that are needed are read one by one, which a narrower role may allow.
        failures.retain(|(kind, _)| (kind.group.as_str(), kind.kind.as_str()) != ("", "Namespace"));
        for catalog in engine.launched.catalogs() {
            for kind in &catalog.description().needs.reads {
                match list(&**cluster, kind).await {
                    Ok(objects) => objects.iter().for_each(|it| engine.launched.write(it, true)),
                    Err(cause) => failures.push((kind.clone(), cause)),
                }
            }
        }
        problems
            .extend(failures.iter().map(|(kind, cause)| unlisted(kind, "policies read", cause)));
        problems.extend(engine.launched.catch_up().await.err().unwrap_or_default());
        Some(engine)
    }

    /// The engine's kinds, and those that the cluster defines.
    pub(crate) fn kinds(&self, engine: &Engine) -> Kinds {
        let mut kinds = engine.kinds.clone();
        for definition in self.served.iter().filter(|it| it["kind"] == "CustomResourceDefinition") {
            // The kind stays unknown, and an input of that kind gets a note.
            let _ = kinds.add_crd(definition);
        }
        kinds
    }

    /// What later inputs see of an admitted manifest. A Namespace that exists keeps the labels and
    /// annotations that the manifest does not name.
    pub(super) async fn after_applying(&self, object: Value) -> Value {
        let name = object["metadata"]["name"].as_str().filter(|_| is_namespace(&object));
        let Some(name) = name else { return object };
        let live = match &self.cluster {
            Some(cluster) => cluster.namespace(name).await.ok().flatten(),
            None => None,
        };
        let live = live.and_then(|json| serde_json::from_slice(&json).ok());
        let given = || self.namespaces.get(name).map(|it| it.value().clone());
        let Some(mut known) = live.or_else(given) else { return object };
        for map in ["labels", "annotations"] {
            if let Some(entries) = object["metadata"].get(map).filter(|it| it.is_object()) {
                json_patch::merge(&mut known, &json!({"metadata": {map: entries}}));
            }
        }
        known
    }
}

async fn list(cluster: &dyn ClusterSource, kind: &ClusterKind) -> Result<Vec<Value>, String> {
    let ClusterKind { group, version, kind, resource } = kind.clone();
    let kind = Some(v1::ClusterKind { group, version, kind, resource });
    let mut stream = cluster.subscribe(SubscribeKindRequest { kind, ..Default::default() }).await?;
    let mut objects = Vec::new();
    while let Some(message) = stream.next().await.transpose()? {
        objects.extend(
            message.objects.iter().filter_map(|it| serde_json::from_slice::<Value>(&it.json).ok()),
        );
        if message.snapshot_end {
            break;
        }
    }
    Ok(objects)
}

fn unlisted(kind: &ClusterKind, reader: &str, cause: &str) -> Problem {
    Problem::general(format!("cannot list the {} objects that {reader}: {cause}", kind.kind))
}
