//! `Describe`.

use std::collections::HashSet;

use postern_backend::Evaluator;
use postern_backend::grpc::{Client, ReviewLimits};
use postern_core::{Catalog, Description, Exception};
use postern_proto::v1::DescribeResponse;

use crate::probe::{Probe, Refusal};
use crate::report::require;
use crate::{Check, Level, Options, Report};

static DESCRIPTION: Check = Check {
    name: "description",
    level: Level::Must,
    rule: "Describe gives a revision and a valid description",
    help: "follow the comments in description.proto; a gateway uses no part of a description that it cannot read",
};

static MISTAKES: Check = Check {
    name: "mistakes",
    level: Level::Should,
    rule: "names are well formed, and every filter can match",
    help: "mend them, and set `strict` in the description to have callers refuse the next one",
};

static KNOWN_REVISION: Check = Check {
    name: "known-revision",
    level: Level::Must,
    rule: "Describe leaves out the description only for a caller that knows its revision",
    help: "always set `revision` to your own, and fill in the rest unless `known_revision` equals it",
};

static STABLE: Check = Check {
    name: "stable-revision",
    level: Level::Must,
    rule: "the revision and the description stay the same from call to call",
    help: "make the revision a hash of the content, not of the time; list everything in a fixed order. If the backend went down, see its log",
};

pub(super) async fn valid(
    probe: &Probe,
    options: &Options,
    first: &Result<DescribeResponse, Refusal>,
) -> (Report, Option<Description>) {
    let mut report = Report::new(&DESCRIPTION, "");
    let read = async {
        first.as_ref().map_err(|refusal| format!("it answered {refusal}"))?;
        // What a gateway makes of it is the measure.
        let client = Client::new(probe.channel.clone(), ReviewLimits::default());
        let answer = tokio::time::timeout(probe.timeout, client.describe("")).await;
        let answer = answer.map_err(|_| "a second call got no answer".to_owned())?;
        let description = answer.map_err(|error| error.to_string())?.unwrap_or_default();
        Catalog::new(description.clone()).map(|_| description).map_err(|error| error.to_string())
    };
    let description = read.await;
    report.case("Describe", description.as_ref().map(drop).map_err(String::clone));
    if let (Ok(description), Ok(message)) = (&description, first) {
        check_parts(description, options, &mut report);
        let seconds = message.settings.as_ref().map_or(0, |settings| settings.timeout_seconds);
        report.case(
            "settings",
            require(seconds <= 30, || format!("timeout_seconds is {seconds}, above 30")),
        );
    }
    (report, description.ok())
}

/// What a gateway lets pass, though it would not work as meant.
fn check_parts(description: &Description, options: &Options, report: &mut Report) {
    let (mut names, mut ids) = (HashSet::new(), Vec::new());
    let mut once = |what: &String| require(names.insert(what.clone()), || "there are two".into());
    for capability in &description.capabilities {
        let what = format!("the capability {:?}", capability.name);
        report.case(&what, once(&what));
        for binding in &capability.bindings {
            report
                .case(&what, require(!binding.name.is_empty(), || "a binding has no name".into()));
            let generated = binding.action.generates().map(|it| &it.kind.kind);
            let named = generated.is_none_or(|kind| !kind.is_empty());
            report.case(&what, require(named, || format!("{:?} generates no kind", binding.name)));
            ids.push(capability.id_of(binding));
        }
        for schedule in &capability.schedules {
            let what = format!("the schedule \"{}/{}\"", capability.name, schedule.name);
            report.case(&what, once(&what).and((options.check_schedule)(schedule)));
        }
    }
    for exception in &description.exceptions {
        let what = format!("the exception {:?}", exception.name);
        report.case(&what, once(&what));
        // The evaluator describes a module's exceptions, which may be for other backends.
        for entry in exception.bindings.iter().filter(|_| exception.conditional) {
            let known = ids.iter().any(|id| Exception::entry_names(entry, id));
            report
                .case(&what, require(known, || format!("{entry:?} is no binding of this backend")));
        }
    }
}

pub(super) fn mistakes(description: &Description) -> Report {
    let mut report = Report::new(&MISTAKES, "");
    report.case("Describe", Ok(()));
    description.mistakes().into_iter().for_each(|mistake| report.case("Describe", Err(mistake)));
    report
}

pub(super) async fn known_revision(probe: &Probe, first: &DescribeResponse) -> Report {
    let mut report = Report::new(&KNOWN_REVISION, "");
    let revision = &first.revision;
    for (what, known) in [("its own", revision.clone()), ("another", format!("not-{revision}"))] {
        let answer =
            probe.describe(&known).await.map_err(|refusal| format!("it answered {refusal}"));
        let verdict = answer.and_then(|answer| {
            require(answer.revision == *revision, || {
                format!("it gave the revision {:?}, not {revision:?}", answer.revision)
            })?;
            let whole = answer.capabilities.len() == first.capabilities.len();
            require(whole || known == *revision, || "it left out capabilities".into())
        });
        report.case(format!("Describe with {what} revision"), verdict);
    }
    report
}

pub(super) async fn stable(probe: &Probe, first: &DescribeResponse) -> Report {
    let mut report = Report::new(&STABLE, "");
    let verdict = match probe.describe("").await {
        Err(refusal) => Err(format!("it answered {refusal}")),
        Ok(last) if last.revision != first.revision => {
            Err(format!("the revision went from {:?} to {:?}", first.revision, last.revision))
        }
        Ok(last) => {
            require(last == *first, || "the description changed, and its revision did not".into())
        }
    };
    report.case("Describe after the other checks", verdict);
    report
}
