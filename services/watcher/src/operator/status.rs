//! Writes a subject's status.

use http::Method;
use jiff::Timestamp;
use postern_core::{Condition, next_status};
use postern_proto::v1;
use serde_json::{Value, json};
use tonic::Status;

use super::grant::Grant;
use super::{Service, failure, until_unopposed};
use crate::watches::{Announced, ApiError, escape};

impl Service {
    pub(super) async fn set_status(
        &self,
        grant: &Grant,
        patch: &[u8],
        conditions: Vec<v1::Condition>,
    ) -> Result<(), Status> {
        let read = |v1::Condition { r#type, status, reason, message }| Condition {
            r#type,
            status,
            reason,
            message,
        };
        let conditions: Vec<_> = conditions.into_iter().map(read).collect();
        until_unopposed(|_| self.try_status(grant, patch, &conditions)).await
    }

    /// The write holds only for the version that was read, so it undoes no other writer's.
    async fn try_status(
        &self,
        grant: &Grant,
        patch: &[u8],
        conditions: &[Condition],
    ) -> Result<(), Status> {
        let Grant { resource, key, subject, .. } = grant;
        let live = self.read_subject(grant).await?;
        let object: Value = serde_json::from_slice(&live.json)
            .map_err(|_| Status::invalid_argument("the subject cannot be read"))?;
        let current =
            object.get("status").filter(|it| it.is_object()).cloned().unwrap_or(json!({}));
        let next = next_status(&current, patch, conditions, subject.generation, Timestamp::now())
            .map_err(Status::invalid_argument)?;
        if next == current {
            return Ok(());
        }
        let changes = json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": live.version},
            {"op": "add", "path": "/status", "value": next},
        ]);
        let path = format!(
            "{}/status?fieldManager={}",
            resource.path(key),
            escape(&grant.field_manager())
        );
        let (replaces, manager) = (live.version.clone(), grant.field_manager());
        self.context.watches.announce(resource, Announced { replaces, status: next, manager });
        let strict = format!("{path}&fieldValidation=Strict");
        let mut written = self.api().send(Method::PATCH, &strict, &changes).await;
        if written.as_ref().is_err_and(lacks_only_optional_fields) {
            written = self.api().send(Method::PATCH, &path, &changes).await;
        }
        match written {
            Ok(_) => Ok(()),
            Err(error) if error.code == 404 => {
                self.read_subject(grant).await?;
                Err(Status::invalid_argument(format!(
                    "the kind {} has no status subresource; give its CRD `subresources: {{status: {{}}}}`",
                    resource.kind
                )))
            }
            Err(error) => Err(failure("write the status of", resource, key, &error)),
        }
    }
}

/// A misspelt field is an error. But a schema need not have every field that a condition gets.
fn lacks_only_optional_fields(error: &ApiError) -> bool {
    let mut unknown = error.message.split("unknown field ").skip(1).peekable();
    unknown.peek().is_some() && unknown.all(|field| field.starts_with("\"status.conditions["))
}
