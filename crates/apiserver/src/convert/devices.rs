//! `resource.k8s.io/v1beta1` nests a device's fields, and later versions nest a request's instead.

use serde_json::{Map, Value};

use crate::json::{items_mut, members, set, take, text};

const OLDEST: &str = "resource.k8s.io/v1beta1";

pub fn convert(object: &mut Value, from: &str, to: &str) {
    if (from == OLDEST) == (to == OLDEST) {
        return;
    }
    let (path, holder, is_nested): (&[&str], _, _) = match text(&object["kind"]) {
        "ResourceSlice" => (&["spec", "devices"], "basic", to == OLDEST),
        "ResourceClaim" => (&["spec", "devices", "requests"], "exactly", to != OLDEST),
        "ResourceClaimTemplate" => {
            (&["spec", "spec", "devices", "requests"], "exactly", to != OLDEST)
        }
        _ => return,
    };
    for item in items_mut(object, path) {
        if is_nested {
            nest(item, holder);
        } else {
            let inner = take(item, &[holder]);
            members(&inner).for_each(|(field, value)| set(item, &[field], value.clone()));
        }
    }
}

fn nest(item: &mut Value, holder: &str) {
    let Some(fields) = item.as_object_mut() else { return };
    let is_outer = |(field, _): &(String, Value)| field == "name" || field == "firstAvailable";
    let (outer, mut inner): (Map<_, _>, Map<_, _>) =
        std::mem::take(fields).into_iter().partition(is_outer);
    inner.retain(|field, value| field != "deviceClassName" || value != "");
    *fields = outer;
    if !inner.is_empty() {
        fields.insert(holder.to_owned(), inner.into());
    }
}
