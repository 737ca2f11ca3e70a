//! Reads and writes objects as JSON.

use http::Request;
use serde_json::{Value, json};

use crate::{ControlPlane, Response, eventually};

impl ControlPlane {
    /// Sends any request. `path` may have a query.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, content_type: &str, body: String) -> Response {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = request.header("content-type", content_type).body(body).expect(path);
        self.client.send(request).expect(path)
    }

    /// Reads an object or a list.
    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.request("GET", path, "application/json", String::new())
    }

    /// Posts to a collection or a subresource.
    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Response {
        self.request("POST", path, "application/json", body.to_string())
    }

    /// Replaces an object or a subresource.
    #[track_caller]
    pub fn put(&self, path: &str, body: &Value) -> Response {
        self.request("PUT", path, "application/json", body.to_string())
    }

    /// Sends a JSON merge patch.
    #[track_caller]
    pub fn patch(&self, path: &str, patch: &Value) -> Response {
        self.request("PATCH", path, "application/merge-patch+json", patch.to_string())
    }

    /// Deletes an object or a collection.
    #[track_caller]
    pub fn delete(&self, path: &str) -> Response {
        self.request("DELETE", path, "application/json", String::new())
    }

    /// Creates an object.
    #[track_caller]
    pub fn create(&self, object: &Value) -> Response {
        self.post(&self.collection_of(object), object)
    }

    /// Takes the creation of an object through admission, and stores nothing.
    #[track_caller]
    pub fn dry_run(&self, object: &Value) -> Response {
        self.post(&format!("{}?dryRun=All", self.collection_of(object)), object)
    }

    /// Creates or updates an object by a forced server-side apply.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Response {
        let path = format!("{}?fieldManager=tests&force=true", self.path_of(object));
        self.request("PATCH", &path, "application/apply-patch+yaml", object.to_string())
    }

    /// Creates a namespace whose name begins with `prefix`, and gives the name.
    #[track_caller]
    pub fn namespace(&self, prefix: &str) -> String {
        let namespace = json!({"metadata": {"generateName": format!("{prefix}-")}});
        let created = self.post("/api/v1/namespaces", &namespace).ok();
        created["metadata"]["name"].as_str().unwrap().into()
    }

    /// Applies a CustomResourceDefinition, and waits until each of its versions is served.
    #[track_caller]
    pub fn install_crd(&self, definition: &Value) {
        let spec = &self.apply(definition).ok()["spec"];
        let group = spec["group"].as_str().unwrap();
        for version in spec["versions"].as_array().unwrap().iter().filter(|v| v["served"] == true) {
            let api_version = format!("{group}/{}", version["name"].as_str().unwrap());
            let sample = json!({"apiVersion": api_version, "kind": spec["names"]["kind"]});
            let collection = self.collection_of(&sample);
            eventually("the definition is served", || self.get(&collection).is_ok());
        }
    }

    /// The path of an object.
    #[track_caller]
    pub fn path_of(&self, object: &Value) -> String {
        let name = object["metadata"]["name"].as_str().expect("the object has a name");
        format!("{}/{name}", self.collection_of(object))
    }

    /// The path of an object's collection, by discovery. The default namespace is `default`.
    #[track_caller]
    pub fn collection_of(&self, object: &Value) -> String {
        let api_version = object["apiVersion"].as_str().expect("the object has an apiVersion");
        let root = format!("/{}/{api_version}", if api_version == "v1" { "api" } else { "apis" });
        let resource = eventually(&format!("{root} serves {}", object["kind"]), || {
            let discovery = Some(self.get(&root)).filter(Response::is_ok)?.json();
            let is_top_level =
                |each: &&Value| each["name"].as_str().is_some_and(|name| !name.contains('/'));
            let mut resources = discovery["resources"].as_array()?.iter().filter(is_top_level);
            resources.find(|each| each["kind"] == object["kind"]).cloned()
        });
        let plural = resource["name"].as_str().unwrap();
        if resource["namespaced"] == true {
            let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
            format!("{root}/namespaces/{namespace}/{plural}")
        } else {
            format!("{root}/{plural}")
        }
    }
}
