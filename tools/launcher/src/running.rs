use std::sync::{Arc, Mutex, PoisonError};

use futures::future::{join_all, try_join_all};
use postern_backend::Backend;
use postern_module::Module;
use postern_source::{Problem, Problems};

use crate::address::Address;
use crate::command::Command;
use crate::kubeconfig::Kubeconfig;
use crate::member::{Declared, Member};
use crate::pepr::Pepr;
use crate::{EVALUATOR, Options};

/// A module's `backends`. Dropping it ends their processes, without waiting.
#[derive(Default)]
pub struct Running {
    members: Vec<Box<dyn Member>>,
    warnings: Mutex<Problems>,
    _kubeconfigs: Vec<Kubeconfig>,
}

impl Running {
    /// Checks the backends, and starts nothing.
    pub fn prepare(module: &Module, options: &Options) -> Result<Self, Problems> {
        let (mut members, mut problems) = (Vec::new(), Problems::default());
        let mut kubeconfigs = Vec::new();
        for spec in &module.spec.backends {
            let kubeconfig = Kubeconfig::create(&options.cluster, &spec.name)?;
            let overrides = kubeconfig.as_ref().map(Kubeconfig::variables).unwrap_or_default();
            kubeconfigs.extend(kubeconfig);
            let declared = Declared { overrides, ..Declared::new(module, spec) };
            match member(declared, options) {
                Ok(member) => members.push(member),
                Err(problem) => problems.push(problem),
            }
        }
        let running = Self { members, _kubeconfigs: kubeconfigs, ..Self::default() };
        if problems.is_empty() { Ok(running) } else { Err(problems) }
    }

    /// Starts them all at once, and waits for their descriptions. The first that fails stops all.
    pub async fn start(&self) -> Result<(), Problems> {
        match try_join_all(self.members.iter().map(|member| member.start())).await {
            Ok(warnings) => {
                let warnings = warnings.into_iter().flatten().collect();
                *self.warnings.lock().unwrap_or_else(PoisonError::into_inner) = warnings;
                Ok(())
            }
            Err(problems) => {
                self.stop().await;
                Err(problems)
            }
        }
    }

    /// What the start remarked on.
    pub fn warnings(&self) -> Problems {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// In declared order, without the evaluator. They are kept described.
    pub fn backends(&self) -> Vec<Arc<Backend>> {
        self.members.iter().map(|member| member.backend().clone()).collect()
    }

    /// The name and URL of each `command` and `address` backend. Restarts do not change them.
    pub fn urls(&self) -> Vec<(String, String)> {
        let members = self.members.iter();
        members.filter_map(|it| Some((it.backend().name().to_string(), it.url()?))).collect()
    }

    /// Stops one backend and starts it again, as after an edit. If that fails, it stays down.
    pub async fn restart(&self, name: &str) -> Result<(), Problems> {
        let member = self.members.iter().find(|member| **member.backend().name() == *name);
        let member = member.ok_or(Problem::general(format!("there is no backend `{name}`")))?;
        member.start().await.map(drop)
    }

    /// Waits until each backend that has crashed is back, or has failed to come back.
    pub async fn recover(&self) {
        join_all(self.members.iter().map(|member| member.recover())).await;
    }

    /// Ends their processes, and waits for that. They may be started again.
    pub async fn stop(&self) {
        join_all(self.members.iter().map(|member| member.stop())).await;
    }
}

fn member(declared: Declared, options: &Options) -> Result<Box<dyn Member>, Problem> {
    if declared.spec.name == EVALUATOR {
        let problem = declared.problem("name", "has the name of the built-in evaluator");
        return Err(problem.with_help("give it another"));
    }
    Ok(match (declared.spec.address.clone(), declared.spec.pepr.clone()) {
        (Some(url), _) => Box::new(Address::new(declared, url, options)?),
        (_, Some(folder)) => Box::new(Pepr::new(declared, &folder, options)?),
        _ => Box::new(Command::new(declared, options)?),
    })
}
