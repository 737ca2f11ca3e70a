use std::collections::BTreeMap;

use super::results;
use crate::scan::{Family, Ledger};

fn describe(family: &Family<'_>) -> String {
    let found = family.results.iter().map(|it| {
        let place = it.dependent.map_or("itself", |it| &*it.key.name);
        format!("{} {:?} in {place}", it.result.rule, it.result.grade)
    });
    format!("{}: {}", family.top.key.name, found.collect::<Vec<_>>().join(", "))
}

fn families(ledger: &Ledger) -> Vec<String> {
    ledger.families().map(|family| describe(&family)).collect()
}

#[test]
fn each_rule_counts_once_on_the_top_owner_with_its_worst_result() {
    let mut ledger = Ledger::default();
    let of_pod = || Some(results(&[("c/image", "no"), ("c/pod", "no"), ("c/fine", "")]));
    ledger.put("Pod", "web-1-b", Some("web-1"), of_pod());
    ledger.put("Pod", "web-1-a", Some("web-1"), of_pod());
    assert_eq!(families(&ledger).len(), 2);
    ledger.put("ReplicaSet", "web-1", Some("web"), Some(Vec::new()));
    ledger.put("Deployment", "web", None, Some(results(&[("c/image", "no"), ("c/pod", "")])));
    let expected = "web: c/image Fail in itself, c/pod Fail in web-1-a, c/fine Pass in web-1-a";
    assert_eq!(families(&ledger), [expected]);

    ledger.put("Pod", "web-1-a", Some("web-1"), None);
    assert!(ledger.family("web").unwrap().is_whole, "it keeps what it had");
    ledger.put("Pod", "web-1-c", Some("web-1"), None);
    assert!(!ledger.family("web").unwrap().is_whole);
}

#[test]
fn an_owner_that_is_missing_elsewhere_or_in_a_circle_hides_nothing() {
    let (mut ledger, failure) = (Ledger::default(), || Some(results(&[("c/r", "no")])));
    ledger.put_in("other", "Pod", "far", None, Some(Vec::new()));
    for (name, owner) in [("a", "b"), ("b", "a"), ("c", "c"), ("d", "gone"), ("e", "far")] {
        ledger.put("Pod", name, Some(owner), failure());
    }
    assert_eq!(
        families(&ledger),
        ["a", "b", "c", "d", "e"].map(|it| format!("{it}: c/r Fail in itself"))
    );
}

#[test]
fn a_reader_of_the_changes_alone_keeps_up_with_every_family() {
    let (mut ledger, mut random) = (Ledger::default(), fastrand::Rng::with_seed(3));
    let mut copy = BTreeMap::new();
    for step in 0..3000 {
        let number = random.u8(..12);
        let owner = Some(random.u8(..16)).filter(|it| *it < number).map(|it| it.to_string());
        let found = results(&[("c/r", ["", "no"][random.usize(..2)])]);
        match random.u8(..4) {
            0 => ledger.remove(&number.to_string()),
            _ => ledger.put("Pod", &number.to_string(), owner.as_deref(), Some(found)),
        }
        for (_, uid) in ledger.take_changed() {
            match ledger.family(&uid) {
                Some(family) => copy.insert(uid, describe(&family)),
                None => copy.remove(&uid),
            };
        }
        assert_eq!(copy.values().cloned().collect::<Vec<_>>(), families(&ledger), "step {step}");
    }
}
