//! Runs the scans under one revision of the policies, and follows changes during and between them.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use postern_core::{ANY, Catalog, ClusterKind};
use postern_pipeline::Pipeline;
use tokio::time::{Instant, sleep, sleep_until};

use super::follower::{Follower, Shared};
use super::is_reported;
use super::publisher::Publisher;
use crate::Context;
use crate::handlers::{Preview, Whose};
use crate::scan::judge::Judge;
use crate::scan::reports::{Stored, kind_name};
use crate::scan::{Plan, Summary};
use crate::watches::{DiscoveryError, Resource};

/// From one refresh of the reports to the next.
const TICK: Duration = Duration::from_millis(250);
/// From a change that was missed to the scan that makes up for it.
const AFTER_A_MISS: Duration = Duration::from_secs(8);
const CONCURRENT_LISTS: usize = 2;
/// A scan writes so many reports between two refreshes.
const BATCH: usize = 128;

/// What a scan did.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) objects: u64,
    pub(super) results: Summary,
    pub(super) written: u64,
    /// Spent listing and judging objects, as against reading and writing reports.
    pub(super) judging: Duration,
    /// The first reason for which some reports may not be up to date.
    pub(super) fault: Option<String>,
}

pub(super) struct Scanner {
    context: Arc<Context>,
    shared: Arc<Shared>,
    followers: HashMap<Arc<Resource>, Follower>,
    publisher: Publisher,
    /// The kinds that have been read whole at some time.
    read: HashSet<String>,
    /// `None` before the first scan has read the cluster, when a report would be only half true.
    next_refresh: Option<Instant>,
}

impl Scanner {
    pub(super) fn new(context: &Arc<Context>, pipeline: &Arc<Pipeline>) -> Self {
        let shared = Arc::new(Shared {
            api: context.watches.api().clone(),
            pipeline: pipeline.clone(),
            ledger: Default::default(),
            judge: Default::default(),
            missed: Default::default(),
        });
        let (module, install) = (context.owner.clone(), context.config.namespace.clone());
        Self {
            context: context.clone(),
            publisher: Publisher::new(shared.clone(), module, install),
            shared,
            followers: HashMap::new(),
            read: HashSet::new(),
            next_refresh: None,
        }
    }

    /// Judges every object, and brings every report up to date.
    pub(super) async fn scan(&mut self, catalogs: &[Arc<Catalog>], stored: Vec<Stored>) -> Tally {
        (self.publisher.stored, self.publisher.written, self.publisher.fault) = (stored, 0, None);
        let (started, mut tally) = (Instant::now(), Tally::default());
        let mut unread = self.list_all(catalogs, &mut tally).await;
        self.drop_unserved_owners().await;
        self.shared.ledger().owners.renew_kinds();
        for (kind, fault) in self.follow_owners().await {
            unread.insert(kind);
            tally.fault.get_or_insert(fault);
        }
        self.publisher.unread = &unread - &self.read;
        tally.judging = started.elapsed();

        let (keys, results) = self.publisher.everything();
        self.next_refresh.get_or_insert_with(Instant::now);
        for batch in keys.chunks(BATCH) {
            if !self.publisher.publish(batch).await {
                break;
            }
            if self.next_refresh.is_some_and(|due| due <= Instant::now()) {
                self.refresh().await;
            }
        }
        let Publisher { written, fault, .. } = &self.publisher;
        Tally { results, written: *written, fault: tally.fault.clone().or(fault.clone()), ..tally }
    }

    /// Follows changes for so long or, if it `may_end_early`, until one has been missed.
    pub(super) async fn follow(&mut self, pause: Duration, may_end_early: bool) {
        let shared = self.shared.clone();
        let missed = async move {
            shared.missed.notified().await;
            sleep(AFTER_A_MISS).await;
        };
        self.refresh_during(async move {
            tokio::select! {
                () = sleep(pause) => {}
                () = missed, if may_end_early => {}
            }
        })
        .await;
    }

    /// Gives the kinds that it could not read.
    async fn list_all(&mut self, catalogs: &[Arc<Catalog>], tally: &mut Tally) -> HashSet<String> {
        let context = self.context.clone();
        let (watches, whose) = (&context.watches, Whose::watcher(&context));
        let (preview, gaps) = Preview::read(watches, whose, catalogs, is_reported, &[]).await;
        tally.fault = gaps.into_iter().next();
        let plan = self.refresh_during(Plan::discover(watches, catalogs, is_reported)).await;
        let judge =
            Judge::new(catalogs, plan.served.clone(), preview, context.config.scan.concurrency);
        *self.shared.judge.lock().await = Some(judge);

        let mut unread = HashSet::new();
        for (group, cause) in &plan.unknown_groups {
            tally.fault.get_or_insert(format!("cannot discover the API group {group:?}: {cause}"));
            unread.insert(format!("{ANY}.{group}"));
        }
        let mut lists = Vec::new();
        for resource in &plan.kinds {
            if !self.followers.get(resource).is_some_and(|follower| follower.judges) {
                self.followers
                    .insert(resource.clone(), Follower::start(&self.shared, resource, true));
            }
            let (list, resource) =
                (self.followers.get(resource).map(Follower::list), resource.clone());
            lists.extend(list.map(|list| async move { (resource, list.await) }));
        }
        let lists = stream::iter(lists).buffer_unordered(CONCURRENT_LISTS).collect::<Vec<_>>();
        for (resource, outcome) in self.refresh_during(lists).await {
            let name = kind_name(&resource.group, &resource.kind);
            match outcome {
                Ok(listed) => {
                    tally.objects += listed.objects;
                    tally.fault = tally.fault.take().or(listed.fault);
                    self.read.insert(name);
                }
                Err(error) => {
                    tally.fault.get_or_insert(format!("cannot scan {resource}: {error}"));
                    unread.insert(name);
                }
            }
        }
        self.drop_unplanned(&plan);
        unread
    }

    /// Forgets the kinds that are no longer served, or are now read in another version.
    fn drop_unplanned(&mut self, plan: &Plan) {
        self.followers.retain(|resource, follower| {
            let is_unknown =
                |(group, _): &(String, String)| [ANY, &resource.group].contains(&&**group);
            let is_namesake = |it: &Arc<Resource>| is_kind(it, &resource.group, &resource.kind);
            let stays = plan.kinds.contains(resource)
                || plan.unknown_groups.iter().any(is_unknown)
                || !follower.judges && !plan.kinds.iter().any(is_namesake);
            if !stays {
                self.shared.ledger().keep_only(resource, &HashSet::new());
            }
            stays
        });
    }

    /// Forgets the kinds of owner whose definition, or whose version, has been removed.
    async fn drop_unserved_owners(&mut self) {
        let owners = self.followers.iter().filter(|(_, follower)| !follower.judges);
        for resource in owners.map(|(resource, _)| resource.clone()).collect::<Vec<_>>() {
            let Resource { group, version, kind, .. } = (*resource).clone();
            let kind = ClusterKind { group, version, kind, resource: String::new() };
            if self.context.watches.discover(&kind).await == Err(DiscoveryError::Missing) {
                self.followers.remove(&resource);
                self.shared.ledger().keep_only(&resource, &HashSet::new());
            }
        }
    }

    /// Starts to follow the kinds of owner that have newly been named. One that may not be read ends
    /// its chains. Gives each other one that failed, with the reason.
    async fn follow_owners(&mut self) -> Vec<(String, String)> {
        let mut faults = Vec::new();
        loop {
            let kinds = self.shared.ledger().owners.take_new_kinds();
            if kinds.is_empty() {
                return faults;
            }
            for owner in kinds {
                let (group, kind) = (&owner.kind.group, &owner.kind.kind);
                if self.followers.keys().any(|it| is_kind(it, group, kind)) {
                    continue;
                }
                let outcome = match owner.discover(&self.context.watches).await {
                    Ok(Some(resource)) => {
                        let follower = Follower::start(&self.shared, &resource, false);
                        follower
                            .list()
                            .await
                            .map(|_| drop(self.followers.insert(resource, follower)))
                    }
                    other => other.map(drop),
                };
                if let Err(error) = outcome
                    && error.code != 403
                {
                    let fault = format!("cannot list the owners of the kind {kind}: {error}");
                    faults.push((kind_name(group, kind), fault));
                }
            }
        }
    }

    async fn refresh_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        while let Some(due) = self.next_refresh {
            tokio::select! {
                biased;
                outcome = &mut work => return outcome,
                () = sleep_until(due) => self.refresh().await,
            }
        }
        work.await
    }

    async fn refresh(&mut self) {
        let started = Instant::now();
        if !self.follow_owners().await.is_empty() {
            self.shared.missed.notify_one();
        }
        self.publisher.refresh().await;
        self.next_refresh = Some(started + TICK);
    }
}

fn is_kind(resource: &Resource, group: &str, kind: &str) -> bool {
    resource.group == group && resource.kind == kind
}
