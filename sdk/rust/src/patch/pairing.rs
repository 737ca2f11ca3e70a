//! Finds which item of a list each item of its changed copy came from. Linear in their size, but
//! for one sort.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use postern_schema::{ItemKey, ListMerge, Shape};
use serde_json::Value;

/// For each item of `new`, its place in `old`, unless it is a new one. No place is given twice.
pub(super) fn pair(old: &[Value], new: &[Value], shape: Shape<'_>) -> Vec<Option<usize>> {
    let mut pairs =
        Pairs { old, new, shape, origins: vec![None; new.len()], taken: vec![false; old.len()] };
    // Items that look alike may differ in unknown fields, so one that stayed keeps its own place.
    if old.len() == new.len() {
        for (place, _) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old == new) {
            pairs.join(place, place);
        }
    }
    pairs.by_key(|item| Some(ItemKey::of_value(item)));
    pairs.by_key(|item| identity(item, shape));
    pairs.by_likeness();
    pairs.by_place();
    pairs.origins
}

/// An item's merge key or, in a list that has none, its name.
fn identity(item: &Value, shape: Shape<'_>) -> Option<ItemKey> {
    match shape.list_merge() {
        ListMerge::Map(keys) => ItemKey::of_fields(item, keys),
        _ => item.get("name").filter(|name| !name.is_null()).map(ItemKey::of_value),
    }
}

struct Pairs<'a> {
    old: &'a [Value],
    new: &'a [Value],
    shape: Shape<'a>,
    origins: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    fn join(&mut self, old: usize, new: usize) {
        if let (Some(taken @ false), Some(origin @ None)) =
            (self.taken.get_mut(old), self.origins.get_mut(new))
        {
            (*taken, *origin) = (true, Some(old));
        }
    }

    fn free_old(&self) -> Vec<(usize, &'a Value)> {
        let items = self.old.iter().enumerate().zip(&self.taken);
        items.filter_map(|(item, taken)| (!taken).then_some(item)).collect()
    }

    fn free_new(&self) -> Vec<(usize, &'a Value)> {
        let items = self.new.iter().enumerate().zip(&self.origins);
        items.filter_map(|(item, origin)| origin.is_none().then_some(item)).collect()
    }

    fn by_key(&mut self, key: impl Fn(&Value) -> Option<ItemKey>) {
        let mut places = HashMap::<_, VecDeque<_>>::new();
        for (place, item) in self.free_old() {
            if let Some(key) = key(item) {
                places.entry(key).or_default().push_back(place);
            }
        }
        for (place, item) in self.free_new() {
            if let Some(origin) = key(item).and_then(|key| places.get_mut(&key)?.pop_front()) {
                self.join(origin, place);
            }
        }
    }

    /// Pairs by the values that only one old item has. An item whose identity changed must also
    /// keep half of all its values, or it is another item.
    fn by_likeness(&mut self) {
        let old: HashMap<_, _> =
            self.free_old().into_iter().map(|(place, item)| (place, leaves(item))).collect();
        let mut owners = HashMap::new();
        for (place, leaves) in &old {
            for leaf in leaves {
                owners.entry(*leaf).and_modify(|owner| *owner = None).or_insert(Some(*place));
            }
        }
        let mut candidates = Vec::new();
        for (place, item) in self.free_new() {
            let own = leaves(item);
            let mut votes = HashMap::<usize, usize>::new();
            for owner in own.iter().filter_map(|leaf| *owners.get(leaf)?) {
                *votes.entry(owner).or_default() += 1;
            }
            let best = votes.into_iter().min_by_key(|(origin, votes)| (Reverse(*votes), *origin));
            let Some((origin, votes)) = best else { continue };
            let keeps_half = |old: &HashSet<u64>| old.intersection(&own).count() * 2 >= old.len();
            if identity(item, self.shape).is_none() || old.get(&origin).is_some_and(keeps_half) {
                candidates.push((Reverse(votes), origin.abs_diff(place), origin, place));
            }
        }
        candidates.sort_unstable();
        for (_, _, origin, place) in candidates {
            self.join(origin, place);
        }
    }

    /// What is left was edited beyond recognition, or replaced. Only its fields' names can tell.
    fn by_place(&mut self) {
        let (old, new) = (self.free_old(), self.free_new());
        let facing: Vec<_> = if old.len() == new.len() {
            old.into_iter().zip(new).collect()
        } else {
            old.into_iter().filter_map(|old| Some((old, (old.0, self.new.get(old.0)?)))).collect()
        };
        let names = |item: &'a Value| -> HashSet<&'a String> {
            let fields = item.as_object().into_iter().flatten();
            fields.filter(|(_, field)| !field.is_null()).map(|(name, _)| name).collect()
        };
        for ((origin, old), (place, new)) in facing {
            if identity(new, self.shape).is_none() || names(old) == names(new) {
                self.join(origin, place);
            }
        }
    }
}

/// A hash of each scalar in `item`, with the names of the fields that lead to it.
fn leaves(item: &Value) -> HashSet<u64> {
    fn gather(value: &Value, path: &DefaultHasher, found: &mut HashSet<u64>) {
        match value {
            Value::Null => {}
            Value::Array(items) => items.iter().for_each(|item| gather(item, path, found)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    let mut path = path.clone();
                    name.hash(&mut path);
                    gather(field, &path, found);
                }
            }
            _ => {
                let mut leaf = path.clone();
                ItemKey::of_value(value).hash(&mut leaf);
                found.insert(leaf.finish());
            }
        }
    }
    let mut found = HashSet::new();
    gather(item, &DefaultHasher::new(), &mut found);
    found
}
