use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::*;

pub(crate) fn widgets() -> Resource {
    let [group, version, kind, plural] =
        ["example.com", "v1", "Widget", "widgets"].map(String::from);
    Resource { group, version, kind, plural, namespaced: true }
}

impl Watch {
    /// One that only [`Self::relist`] fills.
    pub(crate) fn without_cluster(resource: &Arc<Resource>) -> Self {
        let _task = AbortOnDropHandle::new(tokio::spawn(async {}));
        Self(Arc::new(Running { resource: resource.clone(), cache: Arc::default(), _task }))
    }

    /// The same, as [`Watches::watch_controlled`] gives it.
    pub(crate) fn controlled_without_cluster(resource: &Arc<Resource>) -> Self {
        let _task = AbortOnDropHandle::new(tokio::spawn(async {}));
        let cache = Arc::new(Cache::new(Some(resource.clone())));
        Self(Arc::new(Running { resource: resource.clone(), cache, _task }))
    }

    /// Takes one event of a watch: an object's next state, or its end.
    pub(crate) fn tell(&self, key: &Key, sent: Option<String>) {
        let read =
            |json: &[u8]| Object::read(&self.0.resource, str::from_utf8(json).unwrap()).unwrap();
        match (sent, self.get(key)) {
            (Some(sent), _) => self.0.cache.advance(read(sent.as_bytes()), &sent),
            (None, Some(last)) => self.0.cache.remove(read(&last.json)),
            (None, None) => {}
        }
    }

    /// Takes `objects` as a whole list.
    pub(crate) fn relist(&self, objects: impl Iterator<Item = Object>) {
        let mut listed = HashSet::new();
        for object in objects {
            listed.insert(object.key.clone());
            self.0.cache.put(object);
        }
        self.0.cache.keep_only(&listed);
    }
}

fn object(name: &str, uid: &str, version: usize) -> Object {
    let metadata = json!({"name": name, "uid": uid, "resourceVersion": version.to_string()});
    Object::read(&widgets(), &json!({"metadata": metadata}).to_string()).unwrap()
}

fn drain(inbox: &Inbox) -> Vec<String> {
    std::iter::from_fn(|| inbox.try_next()).map(|change| format!("{change:?}")).collect()
}

#[test]
fn an_object_gains_its_type_loses_its_managed_fields_and_keeps_the_rest_exactly() {
    let sent = r#"{"spec":{"n":9007199254740993,"f":1e400},"metadata":{"managedFields":[{}],"name":"a\"b"}}"#;
    let object = Object::read(&widgets(), sent).unwrap();
    let kept = r#"{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a\"b"},"spec":{"n":9007199254740993,"f":1e400}}"#;
    assert_eq!(object.json, kept.as_bytes());
    assert_eq!(widgets().path(&object.key), "/apis/example.com/v1/widgets/a%22b");
}

#[test]
fn the_head_of_an_object_too_deep_to_parse_can_be_read() {
    let deep = format!("{}{}", "[".repeat(9000), "]".repeat(9000));
    let object =
        Object::read(&widgets(), &format!(r#"{{"a":{deep},"metadata":{{"name":"x"}}}}"#)).unwrap();
    let head: Value = object.head().unwrap().root().to_value();
    assert_eq!(head["metadata"], json!({"name": "x"}));
    assert_eq!(Object::read(&widgets(), r#"{"metadata":{}}"#).unwrap_err(), "it has no name");
}

#[test]
fn a_relist_tells_only_what_changed() {
    let cache = Cache::default();
    let names =
        |names: &[&str]| names.iter().map(|name| Key::new("", name)).collect::<HashSet<_>>();
    ["edited", "gone", "reborn", "same"].iter().for_each(|name| cache.put(object(name, "1", 1)));
    cache.keep_only(&names(&["edited", "gone", "reborn", "same"]));
    let inbox = cache.subscribe();
    assert_eq!(drain(&inbox)[3..], ["Added(same@1)", "Synced"]);
    cache.put(object("edited", "1", 2));
    cache.put(object("reborn", "2", 3));
    cache.put(object("same", "1", 1));
    cache.keep_only(&names(&["edited", "reborn", "same"]));
    assert_eq!(
        drain(&inbox),
        ["Modified(edited@2)", "Deleted(reborn@1)", "Added(reborn@3)", "Deleted(gone@1)"]
    );
}

#[test]
fn a_slow_reader_has_a_bounded_backlog_and_ends_with_the_same_objects() {
    let (cache, mut random) = (Cache::default(), fastrand::Rng::with_seed(7));
    let (inbox, mut copy) = (cache.subscribe(), BTreeMap::new());
    for version in 0..30_000 {
        let name = random.u8(..50).to_string();
        let uid = cache
            .get(&Key::new("", &name))
            .map_or(version.to_string(), |known| known.uid.to_string());
        let state = object(&name, &uid, version);
        if random.u8(..4) == 0 {
            cache.remove(state)
        } else {
            cache.put(state)
        }
        if version % 10_000 == 9_999 {
            let changes: Vec<_> = std::iter::from_fn(|| inbox.try_next()).collect();
            assert!(changes.len() < 2_200, "{}", changes.len());
            for change in changes {
                match change {
                    Change::Added(it) => assert!(copy.insert(it.key.clone(), it).is_none()),
                    Change::Modified(it) => assert!(copy.insert(it.key.clone(), it).is_some()),
                    Change::Deleted(it) => assert!(copy.remove(&it.key).is_some()),
                    Change::Synced => {}
                }
            }
        }
    }
    assert_eq!(
        format!("{:?}", copy.values().collect::<Vec<_>>()),
        format!("{:?}", cache.snapshot())
    );
}

#[test]
fn backoff_doubles_up_to_its_cap() {
    let cap = Duration::from_secs(60);
    assert!((200..=250).contains(&backoff(1, cap).as_millis()));
    assert!((800..=1000).contains(&backoff(3, cap).as_millis()));
    assert!((48..=60).contains(&backoff(u32::MAX, cap).as_secs()));
}
