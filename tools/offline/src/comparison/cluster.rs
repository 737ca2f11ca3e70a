//! Compares on the objects of a cluster, each as a scan would judge it.

use std::sync::Arc;

use postern_source::{Document, Problem};
use postern_watcher::scan::{Owners, Plan, is_history, review_of};
use postern_watcher::watches::{Object, Resource, Watches};
use serde_json::Value;

use super::case::label;
use super::{Case, Difference, Gap, Progress, Tally, ask_both, nameless_source};
use crate::{Client, Engine, Request};

const SOURCE: &str = "cluster";

struct Walk<'a, 't> {
    engines: &'a [Engine; 2],
    source: Document,
    owners: Owners,
    /// Each with its object's uid. They wait until every owner is known.
    found: Vec<(Arc<str>, Case, Difference)>,
    seen: u64,
    tally: &'a mut Tally<'t>,
}

/// A kind that cannot be listed is an error, and holds up no other.
pub(super) async fn compare(
    watches: &Watches,
    namespaces: &[String],
    engines: &[Engine; 2],
    tally: &mut Tally<'_>,
) -> Result<(), Problem> {
    let catalogs: Vec<_> = engines.iter().flat_map(Engine::catalogs).collect();
    let plan = Plan::discover(watches, &catalogs, |it| it.action.phase().is_some()).await;
    for (group, cause) in &plan.unknown_groups {
        tally.fail(Problem::general(format!("the API group `{group}` was not read: {cause}")));
    }
    let (source, owners) = (nameless_source()?, Owners::default());
    let mut walk = Walk { engines, source, owners, found: Vec::new(), seen: 0, tally };
    for resource in &plan.kinds {
        for namespace in resource.places(namespaces) {
            if let Err(cause) = walk.list(watches, resource, namespace).await {
                walk.tally.fail(Problem::general(format!("{resource} was not read: {cause}")));
            }
        }
    }
    let Walk { mut owners, found, tally, .. } = walk;
    if !found.is_empty() {
        let gaps = owners.complete(watches, namespaces).await;
        gaps.into_iter().for_each(|gap| tally.fail(Problem::general(gap).as_warning()));
    }
    for (uid, mut case, difference) in found {
        if let Some(top) = owners.top(&uid) {
            case.owner = label(&top.resource.kind, &top.key.namespace, &top.key.name);
        }
        tally.add(&case, Ok(Some(difference)));
    }
    Ok(())
}

impl Walk<'_, '_> {
    async fn list(
        &mut self,
        watches: &Watches,
        resource: &Arc<Resource>,
        namespace: &str,
    ) -> Result<(), String> {
        let mut pages = watches.api().pages(resource, namespace, "");
        while let Some(page) = pages.next().await.map_err(|error| error.message)? {
            let total = (self.seen + page.len() as u64).saturating_add(pages.remaining());
            for object in &page {
                self.owners.add(resource, object);
                self.judge(resource, object).await;
                self.seen += 1;
                self.tally.output.progress(Progress::Objects(self.seen, Some(total)));
            }
        }
        Ok(())
    }

    async fn judge(&mut self, resource: &Resource, object: &Object) {
        let review = review_of(resource, object).ok();
        let stored = review.as_ref().and_then(|review| review.object());
        if object.terminating || stored.is_some_and(|it| is_history(resource, it)) {
            return;
        }
        let request = review.as_ref().and_then(|review| {
            let Value::Object(fields) = review.request().to_value() else { return None };
            Request::complete(&self.source, fields, &self.engines[1].kinds, &Client::default()).ok()
        });
        let Some(request) = request else {
            let name = || label(&resource.kind, &object.key.namespace, &object.key.name);
            return self.tally.summary.omit(Gap::BadRequest, name);
        };
        let case = Case::new(SOURCE.into(), &request, None);
        match ask_both(self.engines, &request).await {
            Ok(Some(difference)) => self.found.push((object.uid.clone(), case, difference)),
            other => self.tally.add(&case, other),
        }
    }
}
