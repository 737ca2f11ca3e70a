use super::*;
use crate::object::owned_by;

fn object(kind: Kind, name: &str, version: u32, owner: Option<(Kind, &str)>) -> Object {
    let metadata = json!({"name": name, "namespace": "ns", "uid": format!("{kind:?}/{name}"), "resourceVersion": version.to_string()});
    let mut json = json!({"metadata": metadata, "spec": {"version": version}});
    let owners = owner.map(|(kind, name)| owned_by(kind, name, &format!("{kind:?}/{name}")));
    put(&mut json, "/metadata/ownerReferences", owners);
    Object::new(kind, json)
}

fn stack(version: u32) -> Object {
    object(Kind::Stack, "app-v1", version, Some((Kind::StackSet, "app")))
}

fn version(cache: &Cache) -> Option<String> {
    cache.stacks("ns", "StackSet/app").first().map(|stack| stack.version().to_owned())
}

#[test]
fn a_late_watch_event_undoes_no_write() {
    let mut cache = Cache::default();
    cache.store(Kind::Stack, stack(10));
    assert_eq!(cache.store(Kind::Stack, stack(9)), Change::default());
    assert_eq!(version(&cache).as_deref(), Some("10"));
}

#[test]
fn a_late_answer_undoes_no_deletion() {
    let mut cache = Cache::default();
    cache.remove(Kind::Stack, Key::new("ns", "app-v1"), "Stack/app-v1");
    cache.store(Kind::Stack, stack(10));
    assert_eq!(version(&cache), None);
}

#[test]
fn a_new_listing_decides_what_exists() {
    let mut cache = Cache::default();
    cache.store(Kind::Stack, stack(10));
    cache.begin_listing(Kind::Stack);
    cache.store(Kind::Stack, stack(3));
    assert!(cache.end_listing(Kind::Stack).is_empty());
    assert_eq!(version(&cache).as_deref(), Some("3"));

    cache.begin_listing(Kind::Stack);
    assert_eq!(cache.end_listing(Kind::Stack)[0].stacksets, [Key::new("ns", "app")]);
    assert_eq!(version(&cache), None);
    assert!(cache.stacks.is_empty());
}

#[test]
fn a_child_wakes_its_stackset_but_its_status_alone_does_not() {
    let mut cache = Cache::default();
    cache.store(Kind::Stack, stack(1));
    let mut autoscaler = object(Kind::Autoscaler, "app-v1", 2, Some((Kind::Deployment, "app-v1")));
    assert_eq!(
        cache.store(Kind::Autoscaler, autoscaler.clone()).stacksets,
        [Key::new("ns", "app")]
    );
    put(&mut autoscaler.json, "/metadata/resourceVersion", "3");
    put(&mut autoscaler.json, "/status/currentReplicas", 4);
    assert_eq!(cache.store(Kind::Autoscaler, autoscaler), Change::default());
    assert_eq!(cache.get(Kind::Autoscaler, &Key::new("ns", "app-v1")).unwrap().version(), "3");
}

#[test]
fn nothing_of_a_secrets_content_is_kept() {
    let mut cache = Cache::default();
    let mut secret = object(Kind::Secret, "app-v1-token", 1, Some((Kind::Stack, "app-v1")));
    put(&mut secret.json, "/data/token", "hush");
    put(&mut secret.json, "/metadata/annotations/last-applied", "hush");
    cache.store(Kind::Secret, secret);
    let kept = cache.get(Kind::Secret, &Key::new("ns", "app-v1-token")).unwrap();
    assert!(kept.is_owned_by("Stack/app-v1") && !kept.json.to_string().contains("hush"));
}
