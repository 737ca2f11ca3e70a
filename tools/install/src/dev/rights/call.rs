//! Reads a request as the API server does before it asks RBAC.

use http::{Method, Uri};
use percent_encoding::percent_decode_str;
use postern_package::Call;

pub(super) fn read(method: &Method, uri: &Uri) -> Call {
    let parts: Vec<_> = uri.path().trim_matches('/').split('/').map(decode).collect();
    let parts: Vec<_> = parts.iter().map(String::as_str).collect();
    let (group, rest) = match &parts[..] {
        ["api", _, rest @ ..] if !rest.is_empty() => ("", rest),
        ["apis", group, _, rest @ ..] if !rest.is_empty() => (*group, rest),
        _ => {
            let (resource, verb) = (uri.path().to_owned(), method.as_str().to_lowercase());
            return Call { resource, verb, ..Call::default() };
        }
    };
    let (is_watch, rest) = match rest {
        ["watch", rest @ ..] => (true, rest),
        _ => (
            query(uri, "watch").is_some_and(|it| !["false", "0"].contains(&&*it.to_lowercase())),
            rest,
        ),
    };
    let rest = match rest {
        ["namespaces", _, "status" | "finalize"] => rest,
        ["namespaces", _, inside @ ..] if !inside.is_empty() => inside,
        _ => rest,
    };
    let (resource, name) = match rest {
        [resource, name, subresource, ..] => (format!("{resource}/{subresource}"), *name),
        [resource, name] => ((*resource).to_owned(), *name),
        _ => (rest.concat(), ""),
    };
    let verb = match (method.as_str(), name) {
        ("GET" | "HEAD", "") if is_watch => "watch",
        ("GET" | "HEAD", "") => "list",
        ("GET" | "HEAD", _) => "get",
        ("POST", _) => "create",
        ("PUT", _) => "update",
        ("PATCH", _) => "patch",
        ("DELETE", "") => "deletecollection",
        ("DELETE", _) => "delete",
        (other, _) => other,
    };
    let selected = query(uri, "fieldSelector").filter(|_| ["list", "watch"].contains(&verb));
    let mut terms = selected.iter().flat_map(|selector| selector.split(','));
    let selected = terms.find_map(|term| term.strip_prefix("metadata.name="));
    let name = selected.map_or(name, |it| it.trim_start_matches('='));
    Call { group: group.to_owned(), resource, verb: verb.to_lowercase(), name: name.to_owned() }
}

fn query(uri: &Uri, key: &str) -> Option<String> {
    uri.query()?.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')).map(decode)
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_has_the_verb_the_resource_and_the_name_that_rbac_sees() {
        for (request, expected) in [
            ("GET /api/v1/namespaces/a/pods?limit=1", "list  pods "),
            ("GET /api/v1/pods?watch=true&fieldSelector=metadata.name%3Db", "watch  pods b"),
            ("GET /api/v1/watch/namespaces/a/pods", "watch  pods "),
            ("GET /api/v1/namespaces/a", "get  namespaces a"),
            ("PUT /api/v1/namespaces/a/finalize", "update  namespaces/finalize a"),
            ("POST /api/v1/namespaces/a/pods/b/eviction", "create  pods/eviction b"),
            (
                "PATCH /apis/apps/v1/namespaces/a/deployments/b/scale",
                "patch apps deployments/scale b",
            ),
            ("DELETE /apis/example.com/v1/widgets", "deletecollection example.com widgets "),
            ("GET /apis/apps/v1", "get  /apis/apps/v1 "),
        ] {
            let (method, uri) = request.split_once(' ').unwrap();
            let Call { group, resource, verb, name } =
                read(&method.parse().unwrap(), &uri.parse().unwrap());
            assert_eq!(format!("{verb} {group} {resource} {name}"), expected);
        }
    }
}
