//! One walk over a cluster, which writes nothing.

use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use postern_core::{ANY, Binding, Phase};
use postern_pipeline::Pipeline;

use super::judge::Judge;
use super::{Dimension, Groups, Ledger, Owners, Plan};
use crate::effect::{Effect, Named};
use crate::handlers::{Preview, Whose};
use crate::watches::{ApiError, Resource, Watches};

/// Is told how a survey goes.
pub trait Observer {
    /// Objects of this kind are next. Its list has so many left, as far as is known.
    fn start_page(&mut self, resource: &Resource, remaining: u64);
    /// One more object has been read.
    fn advance(&mut self);
    /// A generating rule would write this.
    fn effect(&mut self, effect: Effect);
    /// The survey goes on without some part of the cluster, for this reason.
    fn gap(&mut self, reason: String);
}

/// What `postern scan` does.
pub struct Survey<'a> {
    /// The way to the cluster.
    pub watches: &'a Watches,
    /// What judges the objects.
    pub pipeline: &'a Pipeline,
    /// Only the objects in these. With none, the whole cluster.
    pub namespaces: &'a [String],
    /// What to group the results by.
    pub dimensions: &'a [Dimension],
    /// How many objects are with the backends at once.
    pub concurrency: usize,
}

fn is_surveyed(binding: &Binding) -> bool {
    binding.action.phase() == Some(Phase::Validate) || binding.action.generates().is_some()
}

impl Survey<'_> {
    /// A group, a kind or a namespace that fails holds up no other. `prepare` runs before each page.
    pub async fn run(
        &self,
        prepare: impl AsyncFn(),
        observer: &mut impl Observer,
    ) -> (Ledger, Groups) {
        let Self { watches, namespaces, .. } = *self;
        let catalogs: Vec<_> = self.pipeline.backends().filter_map(|it| it.catalog()).collect();
        let whose =
            Whose::module(catalogs.first().map_or("", |it| &it.description().settings.module));
        let (preview, gaps) =
            Preview::read(watches, whose, &catalogs, is_surveyed, namespaces).await;
        gaps.into_iter().for_each(|gap| observer.gap(gap));
        let mut groups = Groups::new(self.dimensions.to_vec());
        let mut ledger = Ledger::new(Owners::keeping(groups.label_keys().cloned().collect()));

        let Plan { kinds, unknown_groups, served } =
            Plan::discover(watches, &catalogs, is_surveyed).await;
        let judge = Judge::new(&catalogs, served, preview, self.concurrency);
        let mut missed = Vec::new();
        for (group, cause) in unknown_groups {
            observer.gap(format!("the API group `{group}` was not scanned: {cause}"));
            missed.push((group, ANY));
        }
        for resource in &kinds {
            for namespace in resource.places(namespaces) {
                let walk = self.walk(&judge, resource, namespace, &mut ledger, &prepare, observer);
                match walk.await {
                    Ok(true) => continue,
                    Ok(false) => {}
                    Err(error) => observer.gap(format!("{resource} was not scanned: {error}")),
                }
                missed.push((resource.group.clone(), resource.kind.as_str()));
            }
        }
        let was_covered = |group: &str, kind: &str, namespace: &str| {
            let names =
                |it: &(String, &str)| [group, ANY].contains(&&*it.0) && [kind, ANY].contains(&it.1);
            !missed.iter().any(names)
                && (namespaces.is_empty() || namespaces.iter().any(|it| it == namespace))
        };
        judge.preview.leftovers(was_covered).into_iter().for_each(|it| observer.effect(it));

        let gaps = ledger.owners.complete(watches, namespaces).await;
        gaps.into_iter().for_each(|gap| observer.gap(gap));
        if let Err(error) = self.read_namespaces(&mut groups).await
            && error.code != 403
        {
            observer.gap(format!("cannot read the labels of Namespaces: {error}"));
        }
        ledger.families().for_each(|family| groups.add(&family));
        (ledger, groups)
    }

    /// Says whether every object was judged.
    async fn walk(
        &self,
        judge: &Judge,
        resource: &Arc<Resource>,
        namespace: &str,
        ledger: &mut Ledger,
        prepare: &impl AsyncFn(),
        observer: &mut impl Observer,
    ) -> Result<bool, ApiError> {
        let (mut pages, mut is_whole) = (self.watches.api().pages(resource, namespace, ""), true);
        while let Some(page) = pages.next().await? {
            observer.start_page(resource, (page.len() as u64).saturating_add(pages.remaining()));
            prepare().await;
            let mut judged = pin!(judge.judge(self.pipeline, resource, page));
            while let Some((object, judgement)) = judged.next().await {
                observer.advance();
                let judgement = judgement.unwrap_or_else(|cause| {
                    let object = Named::new(resource, &object.key);
                    observer.gap(format!("the {object} was not scanned: {cause}"));
                    is_whole = false;
                    Default::default()
                });
                judgement.effects.into_iter().for_each(|effect| observer.effect(effect));
                ledger.record(resource, &object, Some(judgement.results));
            }
            // Nobody follows a survey's changes.
            ledger.take_changed();
        }
        Ok(is_whole)
    }

    async fn read_namespaces(&self, groups: &mut Groups) -> Result<(), ApiError> {
        let keys: Vec<_> = groups.label_keys().cloned().collect();
        if keys.is_empty() {
            return Ok(());
        }
        let [group, version, kind, plural] =
            ["", "v1", "Namespace", "namespaces"].map(String::from);
        let resource = Arc::new(Resource { group, version, kind, plural, namespaced: false });
        let (mut pages, mut reader) =
            (self.watches.api().pages(&resource, "", ""), Owners::keeping(keys));
        while let Some(page) = pages.next().await? {
            for object in page {
                let labels = reader.member_of(&resource, &object).labels;
                groups.namespaces.insert(object.key.name, labels);
            }
        }
        Ok(())
    }
}
