//! Sends a pass's writes, and keeps account of them.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use postern_cluster::Severity;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Cluster, Failure, Memory, Outcome};
use crate::object::{Kind, Object, Write, at, put};

const CONDITIONS: &str = "/status/conditions";
const STATUS_ATTEMPTS: usize = 3;

pub struct Writer<'a, C> {
    pub cluster: &'a C,
    pub memory: &'a mut Memory,
    pub now: Timestamp,
    pub outcome: Outcome,
    /// Conditions pruned in this pass. Until it ends, the earlier ones say what is news.
    pruned: Vec<(String, Vec<Condition>)>,
}

impl<'a, C: Cluster> Writer<'a, C> {
    pub fn new(cluster: &'a C, memory: &'a mut Memory, now: Timestamp) -> Self {
        Self { cluster, memory, now, outcome: Outcome::default(), pruned: Vec::new() }
    }

    pub fn finish(self) -> Outcome {
        self.memory.pruned_conditions.extend(self.pruned);
        self.outcome
    }

    pub async fn read(&mut self, kind: Kind, name: &str) -> Result<Object, Failure> {
        let answer = self.cluster.read(kind, name).await;
        answer.inspect_err(|failure| self.count(failure))
    }

    pub async fn write(
        &mut self,
        kind: Kind,
        name: &str,
        write: Write,
    ) -> Result<Option<Object>, Failure> {
        let answer = self.cluster.write(kind, name, write).await;
        answer.inspect_err(|failure| self.count(failure))
    }

    fn count(&mut self, failure: &Failure) {
        self.outcome.retry = true;
        self.outcome.errors += u64::from(*failure != Failure::Stale);
    }

    pub fn wake_at(&mut self, time: Timestamp) {
        self.outcome.wake = Some(self.outcome.wake.map_or(time, |earlier| earlier.min(time)));
    }

    pub fn announce(&self, about: &Object, reason: &str, message: &str) {
        self.cluster.record(about.reference(), Severity::Normal, reason, message);
    }

    pub fn warn(&self, about: &Object, reason: &str, message: &str) {
        self.cluster.record(about.reference(), Severity::Warning, reason, message);
    }

    pub fn conditions(&self, object: &Object) -> Vec<Condition> {
        let remembered =
            || self.memory.pruned_conditions.get(object.uid()).cloned().unwrap_or_default();
        Vec::deserialize(object.at(CONDITIONS)).unwrap_or_else(|_| remembered())
    }

    /// Writes a status, unless the object has it already.
    ///
    /// A status records what has happened, so an edit to the spec meanwhile must not lose it. Only
    /// another writer of the status wins.
    pub async fn set_status(
        &mut self,
        kind: Kind,
        object: &Object,
        status: Value,
    ) -> Result<Option<Object>, Failure> {
        let mut present = object.at("/status").clone();
        put(&mut present, "/conditions", json!(self.conditions(object)));
        if present == status {
            return Ok(None);
        }
        let mut next = object.json.clone();
        for _ in 0..STATUS_ATTEMPTS {
            put(&mut next, "/status", status.clone());
            match self.write(kind, object.name(), Write::Status(next)).await {
                Err(Failure::Stale) => {}
                Ok(Some(written)) if written.at(CONDITIONS).is_null() => {
                    let conditions =
                        Vec::deserialize(at(&status, "/conditions")).unwrap_or_default();
                    self.pruned.push((object.uid().to_owned(), conditions));
                    return Ok(Some(written));
                }
                answer => return answer,
            }
            let newest = self.read(kind, object.name()).await?;
            if newest.uid() != object.uid() || newest.at("/status") != object.at("/status") {
                break;
            }
            next = newest.json;
        }
        Err(Failure::Stale)
    }
}
