//! `Admit`, where the backend offers it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use postern_proto::v1::{self, DescribeResponse};

use super::NO_ADMISSION;
use super::input::agrees;
use super::refusals::{is_stale, other_revision, withholds_consent};
use crate::probe::{Ask, Reply};
use crate::report::require;
use crate::stream::Stream;
use crate::survey::{MOST, Survey, Trial};
use crate::{Check, Level, Report};

/// A call that takes this long shows whether others wait for it.
const NOTICEABLE: Duration = Duration::from_millis(500);
/// Ids need not be small, and this one does not fit a double.
const FIRST_ID: u64 = (1 << 53) + 1;

static ANSWERS: Check = Check {
    name: "stream",
    level: Level::Must,
    rule: "Admit sends its headers at once, and answers each call as the unary call would, without waiting for another",
    help: "run the calls concurrently, and give each one answer under its `id`; an error is that answer's `code`, and does not end the stream",
};

static END: Check = Check {
    name: "stream-end",
    level: Level::Must,
    rule: "Admit ends once the caller has ended its side and every call has its answer",
    help: "when the requests end, wait for the running calls, send their answers, and then end with OK",
};

static CANCEL: Check = Check {
    name: "stream-cancel",
    level: Level::Must,
    rule: "a cancelled call is not waited for, and a cancel disturbs no other call",
    help: "on `cancel`, give up the call of that `id` if it is running, and send nothing; or leave `cancels_on_stream` unset",
};

fn report(check: &'static Check, is_offered: bool) -> Report {
    Report::new(check, if is_offered { NO_ADMISSION } else { "the backend does not offer it" })
}

/// The call that took longest, if that was long enough to tell.
fn slowest<'s>(survey: &'s Survey<'_>) -> Option<&'s Trial> {
    survey.singles.iter().filter(|it| it.took >= NOTICEABLE).max_by_key(|it| it.took)
}

fn quickest<'s>(survey: &'s Survey<'_>, is_offered: bool) -> Option<&'s Trial> {
    survey.sound().min_by_key(|it| it.took).filter(|_| is_offered)
}

pub(super) async fn answers(survey: &Survey<'_>, first: &DescribeResponse) -> Report {
    let mut report = report(&ANSWERS, first.admits_on_stream);
    let Some(quick) = quickest(survey, first.admits_on_stream) else { return report };
    let known = survey.probe.describe(&first.revision).await;
    let offers = |it: &DescribeResponse| (it.admits_on_stream, it.cancels_on_stream);
    let repeats = known.is_ok_and(|it| offers(&it) == offers(first));
    report.case("Describe with its own revision", require(repeats, || "it offers less".into()));

    let trials: Vec<_> =
        survey.batches.iter().chain(survey.sound()).filter(|it| !it.slow).take(2 * MOST).collect();
    let stale = Ask { revision: other_revision(survey), ..survey.again(quick) };
    let unreadable = Ask { review: Bytes::from_static(b"{"), ..survey.again(quick) };
    let refused = [None, Some(stale), Some(unreadable)];
    let calls = refused.into_iter().chain(trials.iter().map(|it| Some(survey.again(it))));
    match all_at_once(survey, calls.collect()).await.as_deref() {
        Ok([empty, stale, unreadable, replies @ ..]) => {
            report.case(
                "a request with no call",
                require(empty.is_err(), || "it answered OK".into()),
            );
            report.case("a call with another revision", is_stale(stale));
            report.case("a review that is cut short", withholds_consent(unreadable));
            for (trial, reply) in trials.iter().zip(replies) {
                report.case(trial, agrees(survey, trial, reply).await);
            }
        }
        other => {
            report.case("Admit", other.map(drop).map_err(String::clone));
            return report;
        }
    }
    if let Some(slow) = slowest(survey).filter(|it| !it.slow) {
        report.case(format!("{quick}, after {slow}"), overtakes(survey, quick, slow).await);
    }
    report
}

/// The answers to `calls`, in their order. `None` is a request that holds no call.
async fn all_at_once(survey: &Survey<'_>, calls: Vec<Option<Ask>>) -> Result<Vec<Reply>, String> {
    let mut stream = Stream::open(survey.probe).await?;
    let ids = FIRST_ID..FIRST_ID + calls.len() as u64;
    for (id, call) in ids.clone().zip(calls) {
        match call {
            Some(ask) => stream.call(id, ask),
            None => stream.send(v1::AdmitRequest { id, ..Default::default() }),
        }
    }
    let mut replies = BTreeMap::new();
    for _ in ids.clone() {
        let (id, reply) = stream.owed().await?;
        let is_owed = ids.contains(&id) && replies.insert(id, reply).is_none();
        require(is_owed, || {
            format!("it sent an answer with the id {id}, which no call waits for")
        })?;
    }
    Ok(replies.into_values().collect())
}

/// A call may have been slow only once, so being behind it counts only if that lasts, each time.
async fn overtakes(survey: &Survey<'_>, quick: &Trial, slow: &Trial) -> Result<(), String> {
    for _ in 0..2 {
        let (mut stream, began) = (Stream::open(survey.probe).await?, Instant::now());
        stream.call(1, survey.again(slow));
        stream.call(2, survey.again(quick));
        if stream.owed().await?.0 == 2 || began.elapsed() < NOTICEABLE.max(4 * quick.took) {
            return Ok(());
        }
    }
    Err("it waited for the slower call".to_owned())
}

pub(super) async fn end(survey: &Survey<'_>, first: &DescribeResponse) -> Report {
    let mut report = report(&END, first.admits_on_stream);
    let Some(quick) = quickest(survey, first.admits_on_stream) else { return report };
    let ends = async {
        let mut stream = Stream::open(survey.probe).await?;
        stream.call(1, survey.again(quick));
        stream.close();
        agrees(survey, quick, &stream.owed().await?.1).await?;
        stream.end(None).await
    };
    report.case("a call just before the caller's end", ends.await);
    report
}

pub(super) async fn cancel(survey: &Survey<'_>, first: &DescribeResponse) -> Report {
    let is_offered = first.admits_on_stream && first.cancels_on_stream;
    let mut report = report(&CANCEL, is_offered);
    let Some(quick) = quickest(survey, is_offered) else { return report };
    let ignores = async {
        let mut stream = Stream::open(survey.probe).await?;
        for id in [1, 2] {
            stream.call(id, survey.again(quick));
            let (answered, reply) = stream.owed().await?;
            require(answered == id, || "it answered the cancel".into())?;
            agrees(survey, quick, &reply).await?;
            stream.cancel(id);
        }
        stream.close();
        require(stream.next().await?.is_none(), || "it answered the cancel".into())
    };
    report.case("a cancel of a call that has ended", ignores.await);
    let running = slowest(survey).unwrap_or(quick);
    report.case(format!("a cancel of {running}"), gives_up(survey, running).await);
    report
}

async fn gives_up(survey: &Survey<'_>, running: &Trial) -> Result<(), String> {
    for _ in 0..2 {
        let (mut stream, began) = (Stream::open(survey.probe).await?, Instant::now());
        stream.call(1, survey.again(running));
        stream.cancel(1);
        stream.close();
        stream.end(Some(1)).await?;
        if running.took < NOTICEABLE || began.elapsed() < running.took * 3 / 4 {
            return Ok(());
        }
    }
    Err("the stream ended only when the call did".to_owned())
}
