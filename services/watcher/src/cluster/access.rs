//! Access reviews.

use http::Method;
use postern_proto::v1::review_access_request::Target;
use postern_proto::v1::{ReviewAccessRequest, ReviewAccessResponse};
use serde_json::{Value, json};
use tonic::Status;

use crate::watches::Api;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

/// Asks the API server whether a user may do something.
pub async fn review_access(
    api: &Api,
    request: ReviewAccessRequest,
) -> Result<ReviewAccessResponse, Status> {
    let answer = api.send(Method::POST, REVIEWS, &review_of(request)?).await;
    let body = answer.map_err(|error| match error.code {
        400 | 422 => Status::invalid_argument(error.message),
        _ => Status::unavailable(error.message),
    })?;
    let review: Value = serde_json::from_slice(&body).unwrap_or_default();
    let text = |field: &str| review["status"][field].as_str().unwrap_or_default();
    let allowed = review["status"]["allowed"].as_bool();
    // CEL's own authorizer leaves out a bad selector too, but does not call that an error.
    let errors = text("evaluationError").split("; ");
    let errors = errors.filter(|error| !error.ends_with("Selector ignored due to parse error"));
    Ok(ReviewAccessResponse {
        allowed: allowed.ok_or_else(|| Status::unavailable("the API server gave no verdict"))?,
        reason: text("reason").into(),
        error: errors.collect::<Vec<_>>().join("; "),
    })
}

fn review_of(request: ReviewAccessRequest) -> Result<Value, Status> {
    let ReviewAccessRequest { user_info, verb, target } = request;
    let user: Value = serde_json::from_slice(&user_info)
        .map_err(|_| Status::invalid_argument("`user_info` is not JSON"))?;
    let selector = |raw: String| (!raw.is_empty()).then(|| json!({"rawSelector": raw}));
    let (key, attributes) = match target {
        None => return Err(Status::invalid_argument("give a resource or a path")),
        Some(Target::Path(path)) => ("nonResourceAttributes", json!({"verb": verb, "path": path})),
        Some(Target::Resource(it)) => {
            let attributes = json!({
                "verb": verb,
                "group": it.group,
                "version": "*",
                "resource": it.resource,
                "subresource": it.subresource,
                "namespace": it.namespace,
                "name": it.name,
                "fieldSelector": selector(it.field_selector),
                "labelSelector": selector(it.label_selector),
            });
            ("resourceAttributes", attributes)
        }
    };
    Ok(json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {
            "user": user["username"],
            "uid": user["uid"],
            "groups": user["groups"],
            "extra": user["extra"],
            key: attributes,
        },
    }))
}
