use postern_core::{Mode, Verdict};
use serde_json::json;

use super::{result, results};
use crate::scan::reports::{MOST_RESULTS, Report, Stored};
use crate::scan::{Grade, Ledger, ReportApi, RuleResult};

fn report(results: Vec<RuleResult>, now: i64) -> Option<Report> {
    let mut ledger = Ledger::default();
    ledger.put("Pod", "u", None, Some(results));
    Report::new("m", "here", &ledger.family("u").unwrap(), now)
}

#[test]
fn a_grade_follows_the_verdict_and_the_mode() {
    let graded =
        |mode, verdict| result("c/r", mode, verdict, false).map(|it| (it.grade, it.denies));
    assert_eq!(graded(Mode::Enforce, Verdict::denied("no")), Some((Grade::Fail, true)));
    assert_eq!(graded(Mode::Audit, Verdict::denied("no")), Some((Grade::Fail, false)));
    assert_eq!(graded(Mode::Warn, Verdict::denied("no")), Some((Grade::Warn, false)));
    assert_eq!(graded(Mode::Enforce, Verdict::failed("?")), Some((Grade::Error, true)));
    assert_eq!(graded(Mode::Enforce, Verdict::Exempt("e".into())), Some((Grade::Skip, false)));
    assert_eq!(graded(Mode::Enforce, Verdict::Skipped("s".into())), None);
    let patch = json!([{"op": "add", "path": "/data/a", "value": "hunter2"}]);
    let patched = || Verdict::Patched(serde_json::from_value(patch.clone()).unwrap());
    assert_eq!(graded(Mode::Enforce, patched()), None);
    assert_eq!(graded(Mode::Warn, patched()), Some((Grade::Warn, false)));
    for verdict in [Verdict::denied("hunter2"), Verdict::failed("hunter2"), patched()] {
        assert!(!result("c/r", Mode::Audit, verdict, true).unwrap().message.contains("hunter2"));
    }
}

#[test]
fn a_report_is_bounded_keeps_the_worst_and_reads_back_the_same() {
    let passing = (0..1000).map(|at| (format!("c/a{at}"), Verdict::Allowed));
    let failing = (0..150).map(|at| (format!("c/z{at}"), Verdict::denied("é<".repeat(100_000))));
    let mut results: Vec<_> = (passing.chain(failing))
        .filter_map(|(rule, verdict)| result(&rule, Mode::Enforce, verdict, false))
        .collect();
    let written = report(results.clone(), 1).unwrap();
    let mut json = serde_json::to_value(&written).unwrap();
    assert!(json.to_string().len() < 128 << 10);
    assert_eq!((&json["summary"]["pass"], &json["summary"]["fail"]), (&1000.into(), &150.into()));
    assert_eq!(json["results"][MOST_RESULTS - 1]["result"], "fail");

    json["metadata"]["labels"]["team"] = "x".into();
    assert_eq!(serde_json::from_value::<Report>(json).unwrap().digest(), written.digest());
    results.reverse();
    assert_eq!(report(results.clone(), 1).unwrap().digest(), written.digest());
    results.pop();
    assert_ne!(report(results, 1).unwrap().digest(), written.digest());
    assert!(report(Vec::new(), 1).is_none());
}

#[test]
fn time_alone_causes_no_write_and_an_old_result_keeps_its_time() {
    let (mut stored, key) =
        (Stored::empty(ReportApi::OpenReports, true), Report::key("m", "shop", "u"));
    let at = |now, second| report(results(&[("c/a", "old"), ("c/b", second)]), now);
    let first = stored.plan(&key, at(100, "").as_ref()).unwrap();
    assert_eq!((first.verb(), &first.body()["kind"]), ("create", &json!("Report")));
    stored.wrote(first);
    assert!(stored.plan(&key, at(200, "").as_ref()).is_none());
    let next = stored.plan(&key, at(300, "new").as_ref()).unwrap().body();
    assert_eq!([0, 1].map(|it| next["results"][it]["timestamp"]["seconds"].clone()), [100, 300]);

    stored.is_used = false;
    assert_eq!(stored.plan(&key, at(400, "").as_ref()).unwrap().verb(), "delete");
}
