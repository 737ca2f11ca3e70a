//! What a constraint sees in a scan: the request that Gatekeeper's audit makes up for an object.

use postern_json::{Document, Node};
use serde_json::json;

use super::matching::is_namespace;
use crate::check::Request;

/// Made once for all the bindings of a call.
struct Audited(Option<Document>);

/// In a scan, the request without its object. It has a kind and names, but no user and no operation.
pub(super) fn request<'a>(request: &Request<'a>) -> Option<Node<'a>> {
    if !request.review.is_scan() {
        return None;
    }
    let make = || {
        let sent = request.review.request();
        let mut audited = json!({
            "uid": "",
            "kind": sent.get("kind"),
            "resource": {"group": "", "version": "", "resource": ""},
            "name": sent.get("name"),
            "operation": "",
            "userInfo": {},
        });
        if let Some(namespace) = request.subject.namespace.filter(|_| !is_namespace(request)) {
            audited["namespace"] = namespace.into();
        }
        Audited(Document::from_value(&audited).ok())
    };
    request.scratch.get_or_init(make).0.as_ref().map(Document::root)
}
