//! CEL's `authorizer`.

use std::sync::Arc;

use postern_cel::{AccessQuestion, Authorizer, EvalError, Value};
use postern_json::Node;
use postern_proto::v1::review_access_request::Target;
use postern_proto::v1::{AccessResource, ReviewAccessRequest};
use serde_json::json;

use crate::check::Request;

/// The value of `authorizer`.
pub(crate) fn authorizer<'a>(request: &Request<'_>) -> Result<Value<'a>, EvalError> {
    answers(request).map(Value::authorizer)
}

/// The value of `authorizer.requestResource`.
pub(crate) fn request_resource<'a>(request: &Request<'_>) -> Result<Value<'a>, EvalError> {
    let sent = |field| request.review.request().get(field).and_then(Node::as_str);
    let question = AccessQuestion {
        group: request.subject.resource.group.into(),
        resource: request.subject.resource.name.into(),
        subresource: request.subject.subresource.into(),
        namespace: sent("namespace").unwrap_or_default().into(),
        name: sent("name").unwrap_or_default().into(),
        ..AccessQuestion::default()
    };
    Ok(Value::resource_check(answers(request)?, question))
}

fn answers(request: &Request<'_>) -> Result<Arc<dyn Authorizer>, EvalError> {
    let resource = request.subject.resource;
    // Each question would come back as a request, without end.
    if (resource.group, resource.name) == ("authorization.k8s.io", "subjectaccessreviews") {
        return Err(EvalError::new("`authorizer` cannot be used on a SubjectAccessReview"));
    }
    match request.cluster.inquiries() {
        Some(inquiries) => Ok(inquiries.clone()),
        None => Err(EvalError::new("`authorizer` has no cluster to ask")),
    }
}

/// The question for the watcher. `user` is the request's `userInfo`.
pub(super) fn review_of(question: &AccessQuestion, user: Option<Node<'_>>) -> ReviewAccessRequest {
    let AccessQuestion { service_account, verb, path, group, resource, .. } = question.clone();
    let user = match service_account {
        Some((namespace, name)) => json!({
            "username": format!("system:serviceaccount:{namespace}:{name}"),
            "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{namespace}")],
        }),
        None => user.map_or_else(|| json!({}), Node::to_value),
    };
    let resource = AccessResource {
        group,
        resource,
        subresource: question.subresource.clone(),
        namespace: question.namespace.clone(),
        name: question.name.clone(),
        field_selector: question.field_selector.clone(),
        label_selector: question.label_selector.clone(),
    };
    let target = path.map_or(Target::Resource(resource), Target::Path);
    ReviewAccessRequest { user_info: user.to_string().into(), verb, target: Some(target) }
}
