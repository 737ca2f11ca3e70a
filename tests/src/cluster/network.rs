//! Addresses, Services and their names, all within 127.0.0.0/8.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

use super::api::{items, text};
use super::status::is_ready;
use crate::runtime;

/// The folder, within the machine's, that holds the file `hosts`.
pub(super) const NAMES: &str = "names";
const LOCK_PORT: u16 = 19_999;

/// 127.N.0.0/16, which no other cluster uses, however many test processes run.
pub struct Range {
    number: u8,
    _lock: UdpSocket,
}

impl Range {
    /// Takes a free one, until it is dropped.
    pub fn reserve() -> Self {
        let reserve = |number| {
            let _lock = UdpSocket::bind((Ipv4Addr::new(127, number, 0, 1), LOCK_PORT)).ok()?;
            Some(Self { number, _lock })
        };
        (0..1000).find_map(|_| reserve(fastrand::u8(100..250))).expect("a free loopback range")
    }

    pub(super) fn services(&self) -> String {
        format!("127.{}.0.0/24", self.number)
    }

    /// An address for one Pod or container.
    pub fn pod(&self, index: usize) -> Ipv4Addr {
        Ipv4Addr::new(127, self.number, 1 + (index / 250) as u8, 1 + (index % 250) as u8)
    }
}

/// Plays kube-proxy and the cluster's DNS.
pub(super) struct Network {
    folder: PathBuf,
    hosts: String,
    proxies: HashMap<SocketAddr, Proxy>,
}

struct Proxy {
    endpoints: Arc<Mutex<Vec<SocketAddr>>>,
    task: JoinHandle<()>,
}

impl Network {
    pub fn new(machine: &Path) -> Self {
        let folder = machine.join(NAMES);
        std::fs::create_dir(&folder).unwrap();
        Self { folder, hosts: String::new(), proxies: HashMap::new() }
    }

    pub fn follow(&mut self, services: &Value, pods: &Value) {
        let (mut hosts, mut fronts) = ("127.0.0.1 localhost\n".to_owned(), HashMap::new());
        for service in items(services).filter(|it| it["spec"]["selector"].is_object()) {
            let ready = items(pods).filter(|pod| is_ready(pod) && selects(service, pod));
            let own = text(&service["spec"]["clusterIP"]);
            if own == "None" {
                hosts.extend(ready.map(|pod| record(text(&pod["status"]["podIP"]), service)));
                continue;
            }
            hosts.push_str(&record(own, service));
            for port in items(&service["spec"]["ports"]) {
                let endpoints = ready.clone().filter_map(|pod| endpoint(pod, &port["targetPort"]));
                let front: SocketAddr = format!("{own}:{}", port["port"]).parse().unwrap();
                fronts.insert(front, endpoints.collect());
            }
        }
        self.proxies.retain(|front, _| fronts.contains_key(front));
        for (front, endpoints) in fronts {
            let proxy = self.proxies.entry(front).or_insert_with(|| Proxy::start(front));
            *proxy.endpoints.lock().unwrap() = endpoints;
        }
        if hosts != self.hosts {
            std::fs::write(self.folder.join("next"), &hosts).unwrap();
            std::fs::rename(self.folder.join("next"), self.folder.join("hosts")).unwrap();
            self.hosts = hosts;
        }
    }
}

impl Proxy {
    /// As with kube-proxy, a connection stays with its Pod when that stops being an endpoint.
    fn start(front: SocketAddr) -> Self {
        let endpoints = Arc::new(Mutex::new(Vec::<SocketAddr>::new()));
        let current = endpoints.clone();
        let task = runtime().spawn(async move {
            let listener = TcpListener::bind(front).await.expect("a Service's address is free");
            let mut connections = JoinSet::new();
            while let Ok((mut client, _)) = listener.accept().await {
                let Some(endpoint) = fastrand::choice(current.lock().unwrap().clone()) else {
                    continue;
                };
                while connections.try_join_next().is_some() {}
                connections.spawn(async move {
                    let mut server = TcpStream::connect(endpoint).await?;
                    client.set_nodelay(true).and(server.set_nodelay(true))?;
                    tokio::io::copy_bidirectional(&mut client, &mut server).await
                });
            }
        });
        Self { endpoints, task }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Where a Pod serves a port, which is given by number or by name.
pub(super) fn address_in(spec: &Value, address: Ipv4Addr, port: &Value) -> Option<SocketAddr> {
    let mut declared = items(&spec["containers"]).flat_map(|it| items(&it["ports"]));
    let number = declared.find(|it| it["name"] == *port).map_or(port, |it| &it["containerPort"]);
    Some((address, u16::try_from(number.as_u64()?).ok()?).into())
}

fn endpoint(pod: &Value, port: &Value) -> Option<SocketAddr> {
    address_in(&pod["spec"], text(&pod["status"]["podIP"]).parse().ok()?, port)
}

fn selects(service: &Value, pod: &Value) -> bool {
    let mut selector = service["spec"]["selector"].as_object().into_iter().flatten();
    service["metadata"]["namespace"] == pod["metadata"]["namespace"]
        && selector.all(|(key, value)| pod["metadata"]["labels"][key] == *value)
}

fn record(address: &str, service: &Value) -> String {
    let [name, namespace] = ["name", "namespace"].map(|key| text(&service["metadata"][key]));
    format!(
        "{address} {name}.{namespace}.svc.cluster.local {name}.{namespace}.svc {name}.{namespace}\n"
    )
}
