//! `postern conformance`, on backends that are right and on ones that are wrong.

pub mod flawed;
mod flawed_stream;

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use flawed::{Flaw, Flawed};
use postern_tests::*;

/// Each flaw, with the check that must find it and a part of what that says.
static FLAWS: [(Flaw, &str, &str); 37] = [
    (Flaw::NoRevision, "description", "has no revision"),
    (Flaw::NoTargets, "description", "can never match"),
    (Flaw::BadCron, "description", "not five cron fields"),
    (Flaw::TerseToStrangers, "known-revision", "left out capabilities"),
    (Flaw::ChangingDescription, "stable-revision", "its revision did not"),
    (Flaw::IgnoresRevision, "stale-revision", "as if the revision were its own"),
    (Flaw::HandlersIgnoreRevision, "stale-deliveries", "Finalize with another revision"),
    (Flaw::StopsAtDenial, "outcomes", "1 outcomes, not 2"),
    (Flaw::NoVerdict, "outcomes", "no verdict"),
    (Flaw::SortsOutcomes, "order", "alone it gives Deny, but beside others Allow"),
    (Flaw::SilentDenial, "denials", "no message"),
    (Flaw::DenialCode, "denials", "code is 200"),
    (Flaw::AnnotationKey, "outcome-fields", "a/b"),
    (Flaw::Hangs, "deadline", "no answer came"),
    (Flaw::AllowsUnknown, "unknown-binding", "answered Allow"),
    (Flaw::Base64Patch, "patches", "not a JSON Patch"),
    (Flaw::PatchWithoutParent, "patches", "does not apply"),
    (Flaw::ValidatePatches, "patches", "Validate c/any"),
    (Flaw::PatchesDeletion, "patches", "on DELETE"),
    (Flaw::IgnoresObject, "chaining", "is lost"),
    (Flaw::DoesNotChain, "chaining", "/metadata/labels/m1"),
    (Flaw::RoundsIntegers, "integers", "9007199254740993 to 9007199254740992"),
    (Flaw::AllowsBadJson, "bad-json", "cut short"),
    (Flaw::FirstKey, "duplicate-keys", "Allow, not Deny"),
    (Flaw::OnlyV1, "review-forms", "as v1beta1"),
    (Flaw::SmallMessages, "large-messages", "too large"),
    (Flaw::OneAtATime, "concurrency", "RESOURCE_EXHAUSTED (busy)"),
    (Flaw::NoResult, "handlers", "no result"),
    (Flaw::AlwaysFails, "coverage", "database"),
    (Flaw::Misnamed, "mistakes", "RFC 1123"),
    (Flaw::LateHeaders, "stream", "did not open"),
    (Flaw::EndsOnError, "stream", "reading the stream gave"),
    (Flaw::RoundsIds, "stream", "which no call waits for"),
    (Flaw::InOrder, "stream", "waited for the slower call"),
    (Flaw::DropsLastCalls, "stream-end", "CANCELLED"),
    (Flaw::AnswersCancel, "stream-cancel", "answered the cancel"),
    (Flaw::IgnoresCancel, "stream-cancel", "only when the call did"),
];

fn conformance(url: &str) -> Postern {
    Postern::new(["conformance", url])
}

fn quick(url: &str) -> Postern {
    conformance(url).args(["--max-review-size", "256KiB"])
}

/// The names of the checks with this result.
fn with_result(output: &Output, result: &str) -> BTreeSet<String> {
    let lines = output.json_lines().into_iter().filter(|line| line["result"] == result);
    lines.map(|line| line["check"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_check_can_fail_and_says_why() {
    let check = |flaw| quick(&Flawed::start(flaw).1).args(["--run-handlers", "-o", "json"]);
    let sound = check(Flaw::None).run().exits(0);
    assert_eq!(with_result(&sound, "warned"), ["health", "reflection"].map(String::from).into());
    assert_eq!(with_result(&sound, "skipped"), BTreeSet::new());
    let proven: BTreeSet<_> = FLAWS.iter().map(|(_, name, _)| name.to_string()).collect();
    assert_eq!(with_result(&sound, "passed"), proven);

    let find = |&(flaw, name, text): &(Flaw, &str, &str)| {
        let timeout = if matches!(flaw, Flaw::Hangs | Flaw::LateHeaders) { "2s" } else { "30s" };
        let output = check(flaw).args(["--timeout", timeout]).run();
        let line = output.json_lines().into_iter().find(|line| line["check"] == name).unwrap();
        assert!(line["faults"].to_string().contains(text), "{flaw:?}: {line}");
        assert!(line["help"].is_string());
        output.exits((line["level"] == "must").into());
    };
    // These spend their time waiting.
    let waits = [Flaw::Hangs, Flaw::LateHeaders, Flaw::InOrder, Flaw::IgnoresCancel];
    std::thread::scope(|scope| {
        let (slow, quick): (Vec<_>, Vec<_>) = FLAWS.iter().partition(|it| waits.contains(&it.0));
        slow.into_iter().for_each(|case| drop(scope.spawn(move || find(case))));
        quick.into_iter().for_each(find);
    });
}

#[test]
fn nothing_really_runs_without_the_flag() {
    for flaw in [Flaw::None, Flaw::IgnoresRevision, Flaw::HandlersIgnoreRevision] {
        let (backend, url) = Flawed::start(flaw);
        assert!(
            with_result(&quick(&url).args(["-o", "json"]).run(), "skipped").contains("handlers")
        );
        assert_eq!(backend.side_effects.load(Ordering::Relaxed), 0);
        quick(&url).arg("--run-handlers").run();
        assert_eq!(backend.side_effects.load(Ordering::Relaxed), 3);
    }
}

#[test]
fn text_says_what_to_do_and_a_backend_out_of_reach_is_no_verdict() {
    let shown = quick(&Flawed::start(Flaw::AlwaysFails).1).run().exits(0).stdout;
    for part in
        ["warned  coverage", "no \\u{1b}[2Jdatabase", "help: give --objects", "0 failed, 3 warned"]
    {
        assert!(shown.contains(part), "{part:?} is not in:\n{shown}");
    }
    let absent = conformance(&format!("http://127.0.0.1:{}", free_port())).run().exits(2);
    assert!(absent.stderr.contains("does not answer gRPC") && absent.stdout.is_empty());
}

#[test]
fn the_evaluator_conforms_over_mutual_tls() {
    let authority = Authority::generate();
    let tls = |command: Postern, identity: &Identity| {
        let pair = ["--grpc-cert", &identity.cert_file, "--grpc-key", &identity.key_file];
        command.args(pair).args(["--grpc-ca", &authority.file])
    };
    let (server, client) = (authority.server(), authority.client("admin", "admins"));
    let evaluator = Postern::new(["evaluator", "--listen", "0", "-p", "examples/platform"]);
    let evaluator = tls(evaluator.args(["-p", "examples/tenants/policies"]), &server).start();
    let url = format!("https://{}", evaluator.address("grpc"));
    let output =
        tls(conformance(&url), &client).args(["--run-handlers", "-o", "json"]).run().exits(0);
    assert_eq!(with_result(&output, "passed").len(), 27, "{}", output.stdout);
    assert!(conformance(&url).run().exits(2).stderr.contains("--grpc-cert"));
}

#[test]
fn the_rust_sdk_conforms() {
    let backend = Postern::at(&example("sample-backend")).args(["--listen", "0"]).start();
    let url = format!("http://{}", backend.address("grpc"));
    let output = conformance(&url).args(["--run-handlers", "-o", "json"]).run().exits(0);
    assert_eq!(with_result(&output, "passed").len(), 27, "{}", output.stdout);
}

#[test]
fn objects_reach_bindings_that_made_up_ones_cannot() {
    let backend = Postern::at(&example("website-operator")).args(["--listen", "0"]).start();
    let url = format!("http://{}", backend.address("grpc"));
    let skips_patches = |objects: &[&str]| {
        let output = quick(&url).args(["-o", "json"]).args(objects).run().exits(0);
        with_result(&output, "skipped").contains("patches")
    };
    assert!(skips_patches(&[]));
    assert!(!skips_patches(&["--objects", "sdk/rust/examples/website-operator/shop.yaml"]));
}
