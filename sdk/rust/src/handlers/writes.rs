//! An operator's writes. The watcher makes them, with the rights that the binding declares.

use kube::runtime::events::EventType;
use postern_core::GroupVersion;
use postern_json::{Document, Node};
use postern_proto::v1;
use postern_watcher_client::operator::OperatorWrites;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tonic::Status;

use super::decode;
use crate::{Event, Object, Result};

impl<K: Object> Event<K> {
    /// Makes these the object's only children, and gives them back as they now are, with their status.
    ///
    /// `children` is one object, or a tuple, array or `Vec` of them, in which a `None` is left out.
    /// Each is applied server-side, in this object's namespace and with it as the owner. Children
    /// that an earlier call applied and this one leaves out are deleted. One that another owner holds
    /// is left alone, and is an error. Each kind needs [`crate::When::owns`].
    pub async fn apply_children<C: Serialize + DeserializeOwned>(&self, children: C) -> Result<C> {
        let mut all = serde_json::to_value(children)?;
        let mut wanted: Vec<_> = match &mut all {
            Value::Array(items) => items.iter_mut().collect(),
            only => vec![only],
        };
        wanted.retain(|child| !child.is_null());
        wanted.iter().try_for_each(|child| self.check_owns(child))?;
        let children = wanted.iter().map(|child| child.to_string().into()).collect();
        let request = v1::ApplyChildrenRequest { subject: self.subject(), children };
        let applied = self.writes()?.apply_children(request).await.map_err(refusal)?;
        for (child, json) in wanted.into_iter().zip(applied) {
            *child = Document::parse(json)?.root().to_value();
        }
        // The cause could quote a Secret.
        decode(&all)
            .map_err(|_| "the children were applied, but no longer fit their Rust types".into())
    }

    /// Writes `status` over the object's status, in which a null removes a field. Nothing is written
    /// if nothing would change. It needs [`crate::When::writes_status`].
    ///
    /// `conditions` that are `None`, empty or as they were delivered are left out. They would undo
    /// [`Self::set_condition`], and the conditions of other controllers.
    pub async fn update_status(&self, status: impl Serialize) -> Result {
        let mut status = serde_json::to_value(status)?;
        let delivered = self.sent.root().at(&["status", "conditions"]).map(Node::to_value);
        let is_news = |it: &Value| {
            !(it.is_null() || it.as_array().is_some_and(Vec::is_empty))
                && delivered.as_ref() != Some(it)
        };
        if let Some(fields) = status.as_object_mut() {
            fields.retain(|name, value| name != "conditions" || is_news(value));
        }
        self.change_status(serde_json::to_vec(&status)?, Vec::new()).await
    }

    /// Sets one of `status.conditions` to true, to false or, with `None`, to unknown. `reason` is one
    /// word in CamelCase. It needs [`crate::When::writes_status`].
    pub async fn set_condition(
        &self,
        r#type: &str,
        status: impl Into<Option<bool>>,
        reason: &str,
        message: &str,
    ) -> Result {
        let status = status.into().map_or("Unknown", |holds| if holds { "True" } else { "False" });
        let [r#type, status, reason, message] = [r#type, status, reason, message].map(String::from);
        self.change_status(Vec::new(), vec![v1::Condition { r#type, status, reason, message }])
            .await
    }

    /// Records a Kubernetes Event on the object. `reason` is one word in CamelCase.
    pub async fn record_event(&self, r#type: EventType, reason: &str, message: &str) -> Result {
        let request = v1::RecordEventRequest {
            subject: self.subject(),
            warning: matches!(r#type, EventType::Warning),
            reason: reason.to_owned(),
            message: message.to_owned(),
        };
        self.writes()?.record_event(request).await.map_err(refusal)
    }

    async fn change_status(&self, status: Vec<u8>, conditions: Vec<v1::Condition>) -> Result {
        if !self.delivered.binding.writes_status {
            return Err("call `writes_status()` on the binding to write the status".into());
        }
        let (subject, status) = (self.subject(), status.into());
        let request = v1::UpdateStatusRequest { subject, status, conditions };
        self.writes()?.update_status(request).await.map_err(refusal)
    }

    fn check_owns(&self, child: &Value) -> Result {
        let text = |field: &str| child[field].as_str().ok_or(format!("a child has no {field}"));
        let GroupVersion { group, name, .. } = GroupVersion::of(text("apiVersion")?, text("kind")?);
        let mut owned = self.delivered.binding.owns.iter();
        if owned.any(|it| it.group == group && it.kind == name) {
            return Ok(());
        }
        Err(format!("call `owns::<{name}>()` on the reconciling binding to apply such a child")
            .into())
    }

    fn writes(&self) -> Result<&dyn OperatorWrites> {
        let unset = "the watcher makes an operator's writes; set POSTERN_WATCHER to its URL";
        Ok(self.environment.writes.as_deref().ok_or(unset)?)
    }

    fn subject(&self) -> Option<v1::Subject> {
        let at = |path: &[&str]| self.sent.root().at(path);
        let text = |path: &[&str]| at(path).and_then(Node::as_str).unwrap_or_default().to_owned();
        Some(v1::Subject {
            binding: self.delivered.id.to_string(),
            api_version: text(&["apiVersion"]),
            kind: text(&["kind"]),
            namespace: text(&["metadata", "namespace"]),
            name: text(&["metadata", "name"]),
            uid: text(&["metadata", "uid"]),
            generation: at(&["metadata", "generation"]).and_then(Node::as_i64).unwrap_or(0),
        })
    }
}

fn refusal(status: Status) -> crate::Error {
    status.message().into()
}
