//! Where the keys are kept.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use postern_store_client::{Error, StoreClient, View};

use super::Write;

type Keys = BTreeMap<String, String>;

pub(super) const NO_STORE: &str = "there is no store; give --watcher";

#[derive(Clone)]
pub(crate) enum Source {
    None,
    /// By capability, for the length of one offline command.
    Memory(Arc<Mutex<HashMap<String, Keys>>>),
    Watcher(StoreClient),
}

impl Source {
    /// Changes the keys in memory, if that is where they are.
    pub fn in_memory<T>(&self, capability: &str, change: impl FnOnce(&mut Keys) -> T) -> Option<T> {
        let Self::Memory(all) = self else { return None };
        let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
        Some(change(all.entry(capability.to_owned()).or_default()))
    }

    pub(super) fn view(&self, capability: &str) -> Result<View, String> {
        let Self::Watcher(client) = self else {
            let view = self.in_memory(capability, |keys| keys.clone().into_iter().collect());
            return view.ok_or_else(|| NO_STORE.to_owned());
        };
        client.capability(capability).keep_copy().view().map_err(|error| match error {
            Error::NotSynced(cause) => cause,
            error => error.to_string(),
        })
    }

    pub(super) async fn write(
        &self,
        Write { capability, key, value }: &Write,
    ) -> Result<(), Error> {
        let Self::Watcher(client) = self else {
            let made = self.in_memory(capability, |keys| match (key, value) {
                (Some(key), Some(value)) => drop(keys.insert(key.clone(), value.clone())),
                (Some(key), None) => drop(keys.remove(key)),
                (None, _) => keys.clear(),
            });
            return made.ok_or_else(|| Error::Invalid(NO_STORE.to_owned()));
        };
        let store = client.capability(capability);
        match (key, value) {
            (Some(key), Some(value)) => store.set(key, value, None).await,
            (Some(key), None) => store.remove(key).await,
            (None, _) => store.clear().await.map(drop),
        }
    }
}
