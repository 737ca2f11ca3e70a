//! The kubelets' calls to the API server. One that fails is made again later, so none panics.

use http::Request;
use serde_json::Value;

use crate::{Client, ControlPlane, Protocol, Response};

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

pub(super) struct Api {
    client: Client,
    pub url: String,
    pub authority: String,
}

impl Api {
    pub fn of(control_plane: &ControlPlane) -> Self {
        let ControlPlane { url, authority, admin, .. } = control_plane;
        let client = Client::new(&authority.pem, Protocol::Http1, Some(admin));
        Self { client, url: url.clone(), authority: authority.pem.clone() }
    }

    pub fn get(&self, path: &str) -> Option<Value> {
        self.call("GET", path, ("accept", "application/json"), String::new())
    }

    pub fn version_of(&self, path: &str) -> Option<Value> {
        let mut object = self.call("GET", path, ("accept", METADATA), String::new())?;
        Some(object["metadata"]["resourceVersion"].take())
    }

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Option<Value> {
        let form =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        self.call(method, path, ("content-type", form), body.to_string())
    }

    fn call(&self, method: &str, path: &str, header: (&str, &str), body: String) -> Option<Value> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let response = self.client.send(request.header(header.0, header.1).body(body).ok()?);
        response.ok().filter(Response::is_ok).map(|response| response.json())
    }
}

/// The items of a list that may be absent.
pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
