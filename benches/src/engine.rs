//! The engines, and how each is started.

use std::any::Any;
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;
use postern_tests::{
    Admission, Authority, Client, Identity, PeprProject, Postern, Process, Protocol, free_port,
    workspace_root,
};

use crate::pepr;
use crate::workload::Case;

/// A server, and the form in which it is given the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Engine {
    /// OPA, on policy.rego
    Opa,
    /// Pepr, on the module in pepr/
    Pepr,
    /// `serve`, hosting the module in pepr/
    ServePepr,
    /// `split`, hosting the module in pepr/
    SplitPepr,
    /// `postern serve`, on capability.yaml
    Serve,
    /// `postern gateway` and `postern evaluator` with mutual TLS, on capability.yaml
    Split,
    /// `serve`, on vap.yaml
    ServeVap,
    /// `split`, on vap.yaml
    SplitVap,
    /// `serve`, on benches/gatekeeper
    ServeGatekeeper,
    /// `split`, on benches/gatekeeper
    SplitGatekeeper,
    /// `serve`, with the backend in rust/
    ServeRust,
    /// `serve`, with the backend in go/
    ServeGo,
    /// `serve`, with the backend in typescript/
    ServeTypescript,
    /// `serve`, with the backend in python/, which reads dictionaries
    ServePython,
    /// `serve`, with the backend in python-typed/, which reads a `V1Pod`
    ServePythonTyped,
    /// The webhook in controller-runtime/
    ControllerRuntime,
    /// The webhook in kopf/
    Kopf,
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// How a gateway and an evaluator differ from the usual.
#[derive(Default)]
pub struct Tuning {
    /// No TLS between them.
    pub plain: bool,
    pub variables: Vec<(&'static str, String)>,
}

/// An engine that is ready for requests.
pub struct Running {
    pub engine: Engine,
    /// What is measured.
    pub processes: Vec<Process>,
    pub address: SocketAddr,
    pub authority: Authority,
    /// What the processes need while they run, such as a control plane or their certificates' files.
    _needs: Box<dyn Any>,
}

impl Running {
    fn needing(self, more: impl Any) -> Self {
        Self { _needs: Box::new((self._needs, more)), ..self }
    }

    pub fn path(&self, case: Case) -> String {
        match self.engine {
            Engine::Opa => "/".into(),
            _ if case.mutates() => format!("/mutate/{}", Admission::TOKEN),
            _ => format!("/validate/{}", Admission::TOKEN),
        }
    }

    pub fn url(&self, case: Case) -> String {
        format!("https://{}{}", self.address, self.path(case))
    }
}

impl Engine {
    /// Only some forms of the workload have its mutations.
    pub fn runs(self, case: Case) -> bool {
        use Engine::{Opa, ServeGatekeeper, ServeVap, SplitGatekeeper, SplitVap};
        !case.mutates()
            || !matches!(self, Opa | ServeVap | SplitVap | ServeGatekeeper | SplitGatekeeper)
    }

    /// Node compiles hot code as it runs, and takes longer to reach its speed.
    pub fn warm_up_turns(self) -> u32 {
        if self.runs_node() { 3 } else { 1 }
    }

    fn runs_node(self) -> bool {
        matches!(self, Self::Pepr | Self::ServePepr | Self::SplitPepr | Self::ServeTypescript)
    }

    pub fn start(self, workload: &Path, binary: &Path) -> Running {
        let rules = self.rules(workload);
        match self {
            Self::Opa => self.start_peer("/health", |port, identity| opa(&rules, port, identity)),
            Self::Pepr => {
                let (project, cluster) = (PeprProject::copy_of(&rules), pepr::cluster());
                let running = self.start_peer("/healthz", |port, identity| {
                    pepr::command(&pepr::build(&project), &cluster.kubeconfig, port, identity)
                });
                running.needing((project, cluster))
            }
            Self::ServePepr => {
                let project = PeprProject::copy_of(&rules);
                let serve = service(binary, "serve").arg("-p").arg(project.path());
                self.start_postern(serve, None).needing(project)
            }
            Self::SplitPepr => {
                let project = PeprProject::copy_of(&rules);
                self.start_split(binary, project.path(), &Tuning::default()).needing(project)
            }
            Self::ControllerRuntime | Self::Kopf => {
                let cluster = pepr::cluster();
                prepare(&rules);
                let running = self.start_peer("/healthz", |port, identity| {
                    webhook(&rules, &cluster.kubeconfig, port, identity)
                });
                running.needing(cluster)
            }
            Self::ServeRust
            | Self::ServeGo
            | Self::ServeTypescript
            | Self::ServePython
            | Self::ServePythonTyped => {
                prepare(&rules);
                self.start_postern(service(binary, "serve").arg("-p").arg(rules), None)
            }
            Self::Serve | Self::ServeVap | Self::ServeGatekeeper => {
                self.start_postern(service(binary, "serve").arg("-p").arg(rules), None)
            }
            Self::Split | Self::SplitVap | Self::SplitGatekeeper => {
                self.start_split(binary, &rules, &Tuning::default())
            }
        }
    }

    pub fn rules(self, workload: &Path) -> PathBuf {
        let program = |name| workload.join(name);
        match self {
            Self::Opa => workload.join("policy.rego"),
            Self::Pepr | Self::ServePepr | Self::SplitPepr => workload.join("pepr"),
            Self::Serve | Self::Split => workload.join("capability.yaml"),
            Self::ServeVap | Self::SplitVap => workload.join("vap.yaml"),
            Self::ServeGatekeeper | Self::SplitGatekeeper => {
                workspace_root().join("benches/gatekeeper")
            }
            Self::ServeRust => program("rust"),
            Self::ServeGo => program("go"),
            Self::ServeTypescript => program("typescript"),
            Self::ServePython => program("python"),
            Self::ServePythonTyped => program("python-typed"),
            Self::ControllerRuntime => program("controller-runtime"),
            Self::Kopf => program("kopf"),
        }
    }

    fn start_peer(
        self,
        health_path: &str,
        command: impl FnOnce(u16, &Identity) -> Command,
    ) -> Running {
        let authority = Authority::generate();
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()));
        let process = Process::spawn(&mut command(address.port(), &authority.server()));
        let client = Client::new(&authority.pem, Protocol::Http1, None);
        process.until("it is ready", || {
            client
                .try_get(&format!("https://{address}{health_path}"))
                .ok()
                .filter(|reply| reply.is_ok())
        });
        Running { engine: self, processes: vec![process], address, authority, _needs: Box::new(()) }
    }

    pub fn start_split(self, binary: &Path, rules: &Path, tuning: &Tuning) -> Running {
        let authority = Authority::generate();
        let tls = if tuning.plain { Vec::new() } else { mutual_tls(&authority) };
        let tuned = |command| {
            let command = service(binary, command).args(&tls);
            tuning.variables.iter().fold(command, |command, (name, value)| command.env(name, value))
        };
        let evaluator =
            tuned("evaluator").args(["--listen", "127.0.0.1:0", "-p"]).arg(rules).start();
        let scheme = if tuning.plain { "http" } else { "https" };
        let url = format!("{scheme}://{}", evaluator.address("grpc"));
        let gateway = tuned("gateway").args(["--evaluator", &url]);
        self.start_postern(gateway, Some(evaluator)).needing(authority)
    }

    fn start_postern(self, command: Postern, evaluator: Option<Process>) -> Running {
        let Admission { server, address, authority, .. } = Admission::start(command);
        let processes = [server].into_iter().chain(evaluator).collect();
        Running { engine: self, processes, address, authority, _needs: Box::new(()) }
    }
}

/// The flags that give a service a certificate for gRPC.
pub fn mutual_tls(authority: &Authority) -> Vec<String> {
    let Identity { cert_file, key_file, .. } = &authority.server();
    let flags = ["--grpc-cert", cert_file, "--grpc-key", key_file, "--grpc-ca", &authority.file];
    flags.map(String::from).into()
}

/// A Postern service as it is deployed: metrics on, logs at their default.
pub fn service(binary: &Path, command: &str) -> Postern {
    Postern::at(binary)
        .args([command, "--admin-listen", "127.0.0.1:0"])
        // Pepr's own watch process is not measured either.
        .env("POSTERN_PEPR_WATCHES", "false")
}

/// Installs and builds a program of the workload, so that its start waits for neither.
fn prepare(folder: &Path) {
    let status = Command::new(folder.join("prepare")).current_dir(folder).status();
    assert!(status.is_ok_and(|it| it.success()), "{}/prepare failed", folder.display());
}

fn webhook(folder: &Path, kubeconfig: impl AsRef<Path>, port: u16, identity: &Identity) -> Command {
    let mut command = Command::new(folder.join("run"));
    command.current_dir(folder).env("KUBECONFIG", kubeconfig.as_ref());
    command.args([&port.to_string(), &identity.cert_file, &identity.key_file, Admission::TOKEN]);
    command
}

fn opa(policy: &Path, port: u16, identity: &Identity) -> Command {
    let mut opa = Command::new("opa");
    opa.args(["run", "--server", "--skip-version-check", "--log-level=error"])
        .arg(format!("--addr=127.0.0.1:{port}"))
        .args([
            "--tls-cert-file",
            &identity.cert_file,
            "--tls-private-key-file",
            &identity.key_file,
        ])
        .arg(policy);
    opa
}
