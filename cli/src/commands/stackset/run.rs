//! `postern stackset run`.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use postern_cluster::ClusterArgs;
use postern_runtime::{LogLevel, ServiceFlags, listen_address};
use postern_stackset::{Controller, Leadership, Options, Settings};

use super::scope::Scope;
use crate::values::{dns_name, positive_duration};

/// Upstream's name for `POSTERN_CLUSTER_DOMAIN`.
const UPSTREAM_DOMAIN_VARIABLE: &str = "CLUSTER_DOMAIN";

#[derive(clap::Args)]
pub struct Flags {
    /// A domain under which each Stack gets a host; required, repeatable [env: CLUSTER_DOMAIN]
    #[arg(long, env = "POSTERN_CLUSTER_DOMAIN", value_name = "DOMAIN")]
    cluster_domain: Vec<String>,

    /// A routing annotation that every segment takes from the live StackSet; repeatable
    #[arg(
        long,
        env = "POSTERN_SYNC_INGRESS_ANNOTATION",
        value_name = "KEY",
        value_delimiter = ','
    )]
    sync_ingress_annotation: Vec<String>,

    /// The longest pause before a retry; /healthz fails when a pass takes five times as long
    #[arg(long, env = "POSTERN_INTERVAL", value_name = "DURATION", default_value = "10s")]
    #[arg(value_parser = positive_duration)]
    interval: Duration,

    /// How many StackSets may be reconciled at once
    #[arg(long, env = "POSTERN_RECONCILE_WORKERS", value_name = "N", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    reconcile_workers: u16,

    /// Serve /metrics, /healthz and /readyz here; :PORT means every interface
    #[arg(long, env = "POSTERN_METRICS_ADDRESS", value_name = "ADDR", value_parser = metrics_address)]
    #[arg(default_value = "127.0.0.1:7979")]
    metrics_address: SocketAddr,

    /// The same as --log-level debug
    #[arg(long, env = "POSTERN_DEBUG", value_parser = BoolishValueParser::new())]
    debug: bool,

    /// Work without a Lease. Run only one such controller
    #[arg(long, env = "POSTERN_NO_LEADER_ELECTION", value_parser = BoolishValueParser::new())]
    no_leader_election: bool,

    /// Where the leader's Lease is [default: the Pod's or the kubeconfig's namespace]
    #[arg(long, env = "POSTERN_LEASE_NAMESPACE", value_name = "NS", value_parser = dns_name)]
    lease_namespace: Option<String>,

    /// How long the other replicas wait for a silent leader, in whole seconds up to 1h
    #[arg(long, env = "POSTERN_LEASE_DURATION", value_name = "DURATION", default_value = "15s")]
    #[arg(value_parser = positive_duration)]
    lease_duration: Duration,

    /// Ignored, as upstream ignores it
    #[arg(long = "backend-weights-key", env = "POSTERN_BACKEND_WEIGHTS_KEY", value_name = "KEY")]
    _backend_weights_key: Option<String>,

    /// Ignored: there is no central Ingress to switch from
    #[arg(long = "ingress-source-switch-ttl", env = "POSTERN_INGRESS_SOURCE_SWITCH_TTL")]
    #[arg(value_name = "DURATION")]
    _ingress_source_switch_ttl: Option<String>,

    #[command(flatten)]
    scope: Scope,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    service: ServiceFlags,
}

pub fn run(mut flags: Flags) -> anyhow::Result<ExitCode> {
    if flags.cluster_domain.is_empty() {
        flags.cluster_domain.extend(std::env::var(UPSTREAM_DOMAIN_VARIABLE));
    }
    let leadership =
        Leadership { namespace: flags.lease_namespace, duration: flags.lease_duration };
    let options = Options {
        settings: Settings {
            cluster_domains: domains(&flags.cluster_domain)?,
            synced_annotations: flags.sync_ingress_annotation,
            ..flags.scope.settings()
        },
        namespace: flags.scope.namespace().map(Into::into),
        workers: flags.reconcile_workers.into(),
        interval: flags.interval,
        leadership: (!flags.no_leader_election).then_some(leadership),
    };
    // The controller has its own health check and metrics, under either flag.
    let admin_address = flags.service.admin_listen.take().unwrap_or(flags.metrics_address);
    flags.service.log_level = flags.service.log_level.or(flags.debug.then_some(LogLevel::Debug));

    postern_runtime::run("postern-stackset", &flags.service, async |lifecycle| {
        let controller = Controller::new(flags.cluster.connect_for_short_watches().await?, options);
        postern_runtime::serve_admin(admin_address, controller.routes(lifecycle))?;
        lifecycle.spawn(controller.run(lifecycle.clone()));
        Ok(())
    })
}

/// A variable holds several domains on separate lines, as upstream reads it, or with commas.
fn domains(lists: &[String]) -> anyhow::Result<Vec<String>> {
    let domains = lists
        .iter()
        .flat_map(|list| list.split([',', '\n']))
        .map(str::trim)
        .filter(|domain| !domain.is_empty());
    let read = |domain: &str| {
        dns_name(domain)
            .map_err(anyhow::Error::msg)
            .with_context(|| format!("the cluster domain {domain:?} is invalid"))
    };
    let domains: Vec<_> = domains.map(read).collect::<Result<_, _>>()?;
    anyhow::ensure!(
        !domains.is_empty(),
        "--cluster-domain is required, such as --cluster-domain example.org"
    );
    Ok(domains)
}

fn metrics_address(text: &str) -> Result<SocketAddr, String> {
    if text.starts_with(':') {
        listen_address(&format!("0.0.0.0{text}"))
    } else {
        listen_address(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_port_with_a_colon_means_every_interface() {
        assert_eq!(metrics_address(":7979").unwrap().to_string(), "0.0.0.0:7979");
        assert_eq!(metrics_address("7979").unwrap().to_string(), "127.0.0.1:7979");
    }

    #[test]
    fn domains_may_share_a_variable() {
        assert_eq!(
            domains(&["a.org\r\nb.org, c.org\n".into()]).unwrap(),
            ["a.org", "b.org", "c.org"]
        );
        assert!(domains(&["https://a.org".into()]).is_err());
        assert!(domains(&[String::new()]).is_err());
    }
}
