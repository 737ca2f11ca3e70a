//! Pods that are near `restricted`, and valid: the API server checks that before PodSecurity runs.

use serde_json::{Value, json};

const CAPABILITIES: &str = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE \
    NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT NET_RAW SYS_TIME ALL CAP_CHOWN chown";
const SYSCTLS: &str = "kernel.shm_rmid_forced kernel.msgmax kernel/shm_rmid_forced net.core.somaxconn \
    net.ipv4.ip_local_port_range net.ipv4.ip_unprivileged_port_start net.ipv4.ping_group_range \
    net.ipv4.tcp_syncookies net.ipv4.ip_local_reserved_ports net.ipv4.tcp_fin_timeout \
    net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes net.ipv4.tcp_keepalive_time \
    net.ipv4.tcp_rmem net.ipv4.tcp_wmem net.ipv4.tcp_notsent_lowat net.ipv4.tcp_slow_start_after_idle";
const SE_LINUX_TYPES: &str =
    "container_t container_init_t container_kvm_t container_engine_t spc_t";

pub struct Generator {
    random: fastrand::Rng,
    /// How often a field of the Pod at hand leaves its usual value.
    oddness: f64,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), oddness: 0.0 }
    }

    fn odd(&mut self) -> bool {
        self.random.f64() < self.oddness
    }

    fn pick(&mut self, values: Value) -> Value {
        self.random.choice(values.as_array().unwrap()).unwrap().clone()
    }

    fn word(&mut self, words: &str) -> Value {
        self.pick(words.split_whitespace().collect())
    }

    /// The first value as a rule, and now and then any.
    fn mostly(&mut self, values: Value) -> Value {
        if self.odd() { self.pick(values) } else { values[0].clone() }
    }

    pub fn pod(&mut self, namespace: &str) -> Value {
        self.oddness = self.random.choice([0.02, 0.05, 0.1, 0.3]).unwrap();
        let mut pod = if self.random.u8(..8) == 0 { self.windows() } else { self.linux() };
        pod["apiVersion"] = "v1".into();
        pod["kind"] = "Pod".into();
        pod["metadata"]["name"] = "generated".into();
        pod["metadata"]["namespace"] = namespace.into();
        pod
    }

    fn windows(&mut self) -> Value {
        let host_process = self.random.u8(..4) == 0;
        let mut container = self.container("main", 80);
        container["securityContext"] =
            json!({"runAsNonRoot": self.mostly(json!([null, true, false]))});
        let mut spec = json!({
            "os": {"name": "windows"},
            "hostNetwork": host_process,
            "securityContext": {"runAsNonRoot": self.mostly(json!([true, null, false]))},
            "containers": [container],
        });
        let place = if self.random.bool() { &mut spec } else { &mut spec["containers"][0] };
        place["securityContext"]["windowsOptions"] = json!({"hostProcess": host_process});
        json!({"spec": spec})
    }

    fn linux(&mut self) -> Value {
        let mut spec = json!({
            "os": self.mostly(json!([null, {"name": "linux"}])),
            "securityContext": self.shared_context(true),
            "volumes": [self.volume("one"), self.volume("two")],
            "containers": [self.container("main", 80)],
            "initContainers": [self.container("init", 81)],
        });
        spec["initContainers"][0]["restartPolicy"] = "Always".into();
        // The API server refuses these in combination.
        match self.random.u8(..8) {
            0 => {
                spec["hostUsers"] = false.into();
                let list = if self.random.bool() { "containers" } else { "initContainers" };
                spec[list][0]["securityContext"]["procMount"] = self.word("Default Unmasked");
            }
            1 => {
                let name = self.random.choice(["hostNetwork", "hostPID", "hostIPC"]).unwrap();
                spec[name] = self.random.bool().into();
            }
            2 | 3 => {
                spec["securityContext"]["sysctls"] =
                    json!([{"name": self.word(SYSCTLS), "value": "1"}]);
            }
            _ => {}
        }
        json!({"metadata": {"annotations": self.annotations(&spec)}, "spec": spec})
    }

    /// An annotation must agree with the field that replaced it, so it comes only without one.
    fn annotations(&mut self, spec: &Value) -> Value {
        let (mut annotations, text) = (json!({}), spec.to_string());
        let container = self.random.choice(["main", "init"]).unwrap();
        if !text.contains(r#""appArmorProfile":{"#) && self.random.u8(..8) == 0 {
            annotations[format!("container.apparmor.security.beta.kubernetes.io/{container}")] =
                self.pick(json!(["", "runtime/default", "localhost/p", "unconfined"]));
        }
        if !text.contains(r#""seccompProfile":{"#) {
            let key = match self.random.choice([container, "nobody", ""]).unwrap() {
                "" => "seccomp.security.alpha.kubernetes.io/pod".into(),
                name => format!("container.seccomp.security.alpha.kubernetes.io/{name}"),
            };
            annotations[key] =
                self.word("runtime/default docker/default localhost/p unconfined unconfined");
        }
        annotations
    }

    /// The fields that a Pod and a container both have.
    fn shared_context(&mut self, of_pod: bool) -> Value {
        let profiles = json!([
            null,
            {"type": "RuntimeDefault"},
            {"type": "Localhost", "localhostProfile": "p"},
            {"type": "Unconfined"},
        ]);
        let kind = self.word(SE_LINUX_TYPES);
        let se_linux = json!([null, {"type": kind}, {"type": kind}, {"user": "u"}, {"role": "r"}, {"level": "s0"}]);
        let mut context = json!({
            "runAsNonRoot": self.mostly(json!([of_pod.then_some(true), null, true, false])),
            "runAsUser": self.mostly(json!([null, 0, 1000])),
            "seLinuxOptions": self.mostly(se_linux),
            "appArmorProfile": self.mostly(profiles.clone()),
            "seccompProfile": self.mostly(profiles),
        });
        if of_pod && context["seccompProfile"].is_null() && self.random.u8(..4) > 0 {
            context["seccompProfile"] = json!({"type": "RuntimeDefault"});
        }
        context
    }

    fn container(&mut self, name: &str, port: u16) -> Value {
        let mut context = self.shared_context(false);
        let escalation = self.mostly(json!([false, null, true]));
        context["privileged"] = self.pick(json!([null, escalation != false]));
        context["allowPrivilegeEscalation"] = escalation;
        context["capabilities"] = json!({
            "drop": self.mostly(json!([["ALL"], null, [], ["all"], ["KILL", "ALL"]])),
            "add": (self.random.u8(..6) == 0).then(|| [self.word(CAPABILITIES)]),
        });
        let mut container = json!({
            "name": name,
            "image": "example.com/app:1",
            "ports": [{"containerPort": port, "hostPort": self.mostly(json!([null, 0, port]))}],
            "securityContext": if self.odd() && self.odd() { Value::Null } else { context },
        });
        if self.random.u8(..3) == 0 {
            let action = self.random.choice(["httpGet", "tcpSocket"]).unwrap();
            let handler =
                json!({action: {"port": port, "host": self.pick(json!(["", "localhost"]))}});
            let places =
                ["livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop"];
            match self.random.choice(places).unwrap() {
                hook @ ("postStart" | "preStop") => container["lifecycle"][hook] = handler,
                probe => container[probe] = handler,
            }
        }
        container
    }

    fn volume(&mut self, name: &str) -> Value {
        let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        let allowed = self.pick(json!([
            {},
            {"emptyDir": {}},
            {"hostPath": null},
            {"configMap": {"name": "a"}},
            {"secret": {"secretName": "a"}},
            {"downwardAPI": {}},
            {"projected": {}},
            {"csi": {"driver": "example.com"}},
            {"persistentVolumeClaim": {"claimName": "a"}},
            {"ephemeral": {"volumeClaimTemplate": {"spec": claim}}},
        ]));
        let mut volume = self.mostly(json!([
            allowed,
            {"hostPath": {"path": "/data"}},
            {"nfs": {"server": "localhost", "path": "/data"}},
        ]));
        volume["name"] = name.into();
        volume
    }
}
