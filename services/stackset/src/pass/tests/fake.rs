//! A cluster in memory, with a StackSet `app` and a clock.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard},
};

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ObjectReference;
use postern_cluster::Severity;
use serde_json::{Value, json};

use crate::{
    Settings, Support,
    object::{Kind, Object, Write, at, items, put},
    pass::{self, Cluster, Failure, Memory, Outcome},
};

pub type Objects = BTreeMap<(Kind, String), Value>;

#[derive(Default)]
pub struct State {
    pub objects: Objects,
    version: u64,
    /// Such as `Create Service app-v1`.
    pub writes: Vec<String>,
    /// Such as `Normal app-v1 CreatedService: Created Service app-v1`.
    pub events: Vec<String>,
    /// Writes whose description holds this are refused.
    pub refuse: Option<&'static str>,
    /// After this many more writes the controller is as good as dead: all others are lost.
    pub dies_after: Option<usize>,
    /// Upstream's definitions are installed.
    pub prunes_conditions: bool,
    /// What must hold after each write.
    pub invariant: Option<fn(&Objects)>,
}

impl State {
    fn save(&mut self, kind: Kind, name: &str, mut json: Value) -> Object {
        self.version += 1;
        if self.prunes_conditions {
            put(&mut json, "/status/conditions", Value::Null);
        }
        let old = self.objects.get(&(kind, name.to_owned())).cloned().unwrap_or_default();
        let generation = at(&old, "/metadata/generation").as_i64().unwrap_or(0)
            + i64::from(old["spec"] != json["spec"]);
        let uid =
            at(&old, "/metadata/uid").as_str().map_or(format!("uid-{}", self.version), Into::into);
        let metadata =
            json!({"name": name, "namespace": "ns", "uid": uid, "generation": generation});
        json_patch::merge(&mut json, &json!({"metadata": metadata}));
        put(&mut json, "/metadata/resourceVersion", self.version.to_string());
        self.objects.insert((kind, name.to_owned()), json.clone());
        Object::new(kind, json)
    }
}

#[derive(Default)]
pub struct Fake(Mutex<State>);

impl Cluster for Fake {
    fn cached(&self, kind: Kind, name: &str) -> Option<Object> {
        self.0
            .lock()
            .unwrap()
            .objects
            .get(&(kind, name.to_owned()))
            .map(|json| Object::new(kind, json.clone()))
    }

    fn stacks(&self, owner: &str) -> Vec<Object> {
        let state = self.0.lock().unwrap();
        let stacks = state.objects.iter().filter(|((kind, _), _)| *kind == Kind::Stack);
        stacks
            .map(|(_, json)| Object::new(Kind::Stack, json.clone()))
            .filter(|stack| stack.is_owned_by(owner))
            .collect()
    }

    async fn read(&self, kind: Kind, name: &str) -> Result<Object, Failure> {
        self.cached(kind, name).ok_or(Failure::Stale)
    }

    async fn write(&self, kind: Kind, name: &str, write: Write) -> Result<Option<Object>, Failure> {
        let (live, mut state) = (self.cached(kind, name), self.0.lock().unwrap());
        let verb: String =
            format!("{write:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        let description = format!("{verb} {} {name}", kind.noun());
        if state.refuse.is_some_and(|part| description.contains(part)) {
            return Err(Failure::Refused("denied by a webhook".into()));
        }
        state.dies_after =
            state.dies_after.map(|left| left.checked_sub(1).ok_or(Failure::Stale)).transpose()?;
        let is_newest = |json: &Value| {
            live.as_ref()
                .is_some_and(|live| at(json, "/metadata/resourceVersion") == live.version())
        };
        let next = match write {
            Write::Create(json) if live.is_none() => Some(json),
            Write::Replace(json) | Write::Status(json) if is_newest(&json) => Some(json),
            Write::Patch(patch) if is_newest(&patch) => {
                let mut json = live.unwrap().json;
                json_patch::merge(&mut json, &patch);
                Some(json)
            }
            Write::Delete { .. } => None,
            _ => return Err(Failure::Stale),
        };
        state.writes.push(description);
        let result = next.map(|json| state.save(kind, name, json));
        if result.is_none() {
            state.objects.remove(&(kind, name.to_owned()));
        }
        state.invariant.inspect(|invariant| invariant(&state.objects));
        Ok(result)
    }

    fn record(&self, about: ObjectReference, severity: Severity, reason: &str, message: &str) {
        self.0
            .lock()
            .unwrap()
            .events
            .push(format!("{severity:?} {} {reason}: {message}", about.name.unwrap()));
    }
}

pub struct World {
    cluster: Fake,
    memory: Memory,
    pub settings: Settings,
    pub now: Timestamp,
}

impl World {
    /// A StackSet with an Ingress and the version `v1`, with `changes` merged in. No pass has run.
    pub fn new(changes: Value) -> Self {
        let support = Support {
            route_groups: true,
            config_maps: true,
            secrets: true,
            credentials_sets: true,
            forwarding: true,
        };
        let settings = Settings {
            cluster_domains: vec!["example.org".into()],
            support,
            ..Settings::default()
        };
        let now = Timestamp::constant(1_800_000_000, 0);
        let world = Self { cluster: Fake::default(), memory: Memory::default(), settings, now };
        let pod = json!({"containers": [{"name": "app", "image": "app:1", "ports": [{"containerPort": 80}]}]});
        let spec = json!({
            "ingress": {"hosts": ["app.example.org"], "backendPort": 80},
            "stackTemplate": {"spec": {"version": "v1", "podTemplate": {"spec": pod}}},
        });
        world.edit(Kind::StackSet, "app", json!({"spec": spec}));
        world.edit(Kind::StackSet, "app", changes);
        world
    }

    /// The same, with `template` merged into `stackTemplate.spec`.
    pub fn with_template(template: Value) -> Self {
        Self::new(json!({"spec": {"stackTemplate": {"spec": template}}}))
    }

    /// Ready Stacks `app-v1` to `app-v<count>`. The first has the traffic.
    pub fn with_stacks(count: usize, changes: Value) -> Self {
        let mut world = Self::new(changes);
        for version in 1..=count {
            world.deploy(&format!("v{version}"));
            world.run_pods();
        }
        world.forget_history();
        world
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.cluster.0.lock().unwrap()
    }

    pub fn forget_history(&self) {
        self.state().writes.clear();
        self.state().events.clear();
    }

    /// The object, or null.
    pub fn get(&self, kind: Kind, name: &str) -> Value {
        self.cluster.cached(kind, name).map(|object| object.json).unwrap_or_default()
    }

    /// Merges `changes` into an object, which need not exist.
    pub fn edit(&self, kind: Kind, name: &str, changes: Value) {
        let mut json = self.get(kind, name);
        json_patch::merge(&mut json, &changes);
        self.state().save(kind, name, json);
    }

    pub fn delete(&self, kind: Kind, name: &str) {
        self.state().objects.remove(&(kind, name.to_owned())).unwrap();
    }

    pub fn pass(&mut self) -> Outcome {
        pass::run(&self.cluster, &self.settings, &mut self.memory, "app", self.now)
            .now_or_never()
            .unwrap()
            .unwrap()
    }

    /// Runs passes until one writes nothing.
    pub fn settle(&mut self) -> Outcome {
        for _ in 0..5 {
            let before = self.state().writes.len();
            let outcome = self.pass();
            if self.state().writes.len() == before {
                return outcome;
            }
        }
        panic!("never settles: {:#?}", self.state().writes);
    }

    pub fn restart(&mut self) {
        self.memory = Memory::default();
        self.state().dies_after = None;
    }

    pub fn wait(&mut self, seconds: i64) -> Outcome {
        self.now += SignedDuration::from_secs(seconds);
        self.settle()
    }

    pub fn deploy(&mut self, version: &str) {
        self.edit(
            Kind::StackSet,
            "app",
            json!({"spec": {"stackTemplate": {"spec": {"version": version}}}}),
        );
        self.settle();
    }

    /// Makes every Pod that a Deployment wants ready.
    pub fn run_pods(&mut self) {
        let objects = self.state().objects.clone();
        for ((kind, name), deployment) in
            objects.into_iter().filter(|((kind, _), _)| *kind == Kind::Deployment)
        {
            let (pods, generation) =
                (&deployment["spec"]["replicas"], &deployment["metadata"]["generation"]);
            let status = json!({"observedGeneration": generation, "replicas": pods, "updatedReplicas": pods, "readyReplicas": pods});
            self.edit(kind, &name, json!({"status": status}));
        }
        self.settle();
    }

    /// Sets `spec.traffic` for `app-v1`, `app-v2` and so on. No pass runs.
    pub fn ask(&self, weights: &[i32]) {
        let entries = (1..).zip(weights).filter(|(_, weight)| **weight != 0);
        let traffic: Value = entries
            .map(|(n, weight)| json!({"stackName": format!("app-v{n}"), "weight": weight}))
            .collect();
        self.edit(Kind::StackSet, "app", json!({"spec": {"traffic": traffic}}));
    }

    pub fn switch(&mut self, weights: &[i32]) {
        self.ask(weights);
        self.settle();
    }

    /// The weights in the StackSet's status.
    pub fn actual(&self) -> Vec<i64> {
        let set = self.get(Kind::StackSet, "app");
        items(&set["status"]["traffic"])
            .iter()
            .map(|entry| entry["weight"].as_i64().unwrap())
            .collect()
    }

    pub fn predicate(&self, stack: &str) -> Value {
        let segment = self.get(Kind::Ingress, &format!("{stack}-traffic-segment"));
        segment["metadata"]["annotations"]["zalando.org/skipper-predicate"].clone()
    }

    /// Asserts one Warning of that reason, and a false condition on the StackSet, naming `cause`.
    #[track_caller]
    pub fn assert_warned(&self, reason: &str, cause: &str) {
        let events = self.state().events.clone();
        let warns = |event: &&String| {
            event.starts_with("Warning")
                && event.contains(&format!(" {reason}: "))
                && event.contains(cause)
        };
        assert_eq!(events.iter().filter(warns).count(), 1, "{events:#?}");
        let conditions = self.get(Kind::StackSet, "app")["status"]["conditions"].clone();
        let names_it = |each: &Value| {
            each["status"] == "False" && each["message"].as_str().unwrap().contains(cause)
        };
        assert!(items(&conditions).iter().any(names_it), "{conditions:#}");
    }
}

/// Changes that add a RouteGroup to the StackSet.
pub fn route_group() -> Value {
    let routes =
        json!([{"pathSubtree": "/", "predicates": ["Method(\"GET\")"]}, {"path": "/ping"}]);
    json!({"spec": {"routegroup": {"hosts": ["app.example.org"], "backendPort": 80, "routes": routes}}})
}

/// Changes that turn prescaling on, for 2 to 20 Pods a Stack.
pub fn prescaled() -> Value {
    let autoscaler = json!({"minReplicas": 2, "maxReplicas": 20, "metrics": [{"type": "CPU", "averageUtilization": 50}]});
    json!({
        "metadata": {"annotations": {crate::api::keys::PRESCALE: ""}},
        "spec": {"stackTemplate": {"spec": {"replicas": 2, "autoscaler": autoscaler}}},
    })
}
