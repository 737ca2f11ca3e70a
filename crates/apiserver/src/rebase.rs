//! Carries a change over from one form of an object to another.

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Value};

/// `base` with the changes that turned `before` into `after`, and with no other trace of those two.
///
/// `base` and `before` are the same object, such as with and without its defaults.
pub fn rebase(base: &Value, before: &Value, after: &Value) -> Value {
    field(Some(base), Some(before), Some(after)).unwrap_or_default()
}

fn field(base: Option<&Value>, before: Option<&Value>, after: Option<&Value>) -> Option<Value> {
    if before == after {
        return base.cloned();
    }
    // What only `base` has in a list or a map stays, even if `before` lacks the whole of it.
    let empty = match base {
        Some(Value::Array(_)) => Value::Array(Vec::new()),
        Some(Value::Object(_)) => Map::new().into(),
        _ => Value::Null,
    };
    let (changed, is_empty): (Value, _) = match (before.or(Some(&empty)), after) {
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            let items =
                list(base.and_then(Value::as_array).map_or(&[], Vec::as_slice), before, after);
            let is_empty = items.is_empty();
            (items.into(), is_empty)
        }
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            let fields = mapping(base.and_then(Value::as_object), before, after);
            let is_empty = fields.is_empty();
            (fields.into(), is_empty)
        }
        _ => return after.cloned(),
    };
    // The change took away only what `base` never had.
    if is_empty && base.is_none_or(Value::is_null) { base.cloned() } else { Some(changed) }
}

fn mapping(
    base: Option<&Map<String, Value>>,
    before: &Map<String, Value>,
    after: &Map<String, Value>,
) -> Map<String, Value> {
    let own = |key: &String| base.and_then(|base| base.get(key));
    let keys =
        base.into_iter().flat_map(Map::keys).chain(after.keys().filter(|it| own(it).is_none()));
    keys.filter_map(|key| Some((key.clone(), field(own(key), before.get(key), after.get(key))?)))
        .collect()
}

fn list(base: &[Value], before: &[Value], after: &[Value]) -> Vec<Value> {
    let (in_base, in_before) = (partners(before, base), partners(after, before));
    let changed = after.iter().zip(in_before).filter_map(|(item, at)| {
        let was = at.and_then(|at| before.get(at));
        match at.and_then(|at| base.get((*in_base.get(at)?)?)) {
            Some(own) => field(Some(own), was, Some(item)),
            // A part of an item would mean nothing.
            None => (was != Some(item)).then(|| item.clone()),
        }
    });
    let mut only_in_base: Vec<_> = base.iter().map(Some).collect();
    for at in in_base.iter().flatten() {
        only_in_base.get_mut(*at).map(Option::take);
    }
    changed.chain(only_in_base.into_iter().flatten().cloned()).collect()
}

/// For each of `items`, the position of the same item among `others`: an equal one, else one of
/// its name, else the next without a name.
fn partners(items: &[Value], others: &[Value]) -> Vec<Option<usize>> {
    let identities: [fn(&Value) -> &Value; 2] = [|item| item, |item| &item["name"]];
    let (mut found, mut is_taken) = (vec![None; items.len()], vec![false; others.len()]);
    for identity in identities {
        let mut free: HashMap<&Value, VecDeque<usize>> = HashMap::new();
        for (at, (other, _)) in others.iter().zip(&is_taken).enumerate().filter(|it| !it.1.1) {
            free.entry(identity(other)).or_default().push_back(at);
        }
        for (item, partner) in items.iter().zip(&mut found).filter(|it| it.1.is_none()) {
            *partner = free.get_mut(identity(item)).and_then(VecDeque::pop_front);
            partner.and_then(|at| is_taken.get_mut(at)).into_iter().for_each(|it| *it = true);
        }
    }
    found
}
