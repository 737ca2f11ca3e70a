// For each admission policy of UDS Core, objects that pass it and objects that break it.

import { mergeDeepRight } from "ramda";

const container = (fields) => ({ name: "app", image: "registry.example.com/app:1", ...fields });
const pod = (spec, metadata = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata,
  spec: { containers: [container()], ...spec },
});
const service = (spec) => ({ apiVersion: "v1", kind: "Service", metadata: {}, spec });
const annotated = (key, value = "x") => pod({}, { annotations: { [key]: value } });
const labelled = (labels) => pod({}, { labels });
const inPod = (securityContext) => pod({ securityContext });
const inContainers = (fields) =>
  ["containers", "initContainers", "ephemeralContainers"].map((list) =>
    pod({ [list]: [container({ name: list.toLowerCase(), ...fields })] }),
  );
const inEach = (securityContext) => inContainers({ securityContext });
const anywhere = (securityContext) => [inPod(securityContext), ...inEach(securityContext)];
const mounting = (volume, readOnly) =>
  pod({
    volumes: [{ name: "data", ...volume }],
    containers: [container({ volumeMounts: [{ name: "data", mountPath: "/data", readOnly }] })],
  });
const proxy = container({
  name: "istio-proxy",
  image: "docker.io/istio/proxyv2:1",
  args: ["proxy"],
  ports: [{ name: "http-envoy-prom", containerPort: 15090 }],
  securityContext: { runAsUser: 1337 },
});

/** By policy: what passes, then what breaks it. */
export const CASES = {
  DisallowHostNamespaces: [
    [pod({}), pod({ hostNetwork: false })],
    ["hostNetwork", "hostPID", "hostIPC"].map((field) => pod({ [field]: true })),
  ],
  DisallowNodePortServices: [[service({ type: "ClusterIP" })], [service({ type: "NodePort" })]],
  DisallowPrivileged: [
    inEach({ privileged: false }),
    [...inEach({ privileged: true }), ...inEach({ allowPrivilegeEscalation: true })],
  ],
  DisallowSELinuxOptions: [
    anywhere({ seLinuxOptions: { level: "s0" } }),
    [...anywhere({ seLinuxOptions: { user: "u" } }), inPod({ seLinuxOptions: { role: "r" } })],
  ],
  // Its mutation mends what breaks it, so it denies only what has not been through that.
  DropAllCapabilities: [
    inEach({ capabilities: { drop: ["ALL"] } }),
    inEach({ allowPrivilegeEscalation: false, capabilities: { drop: ["CHOWN", "KILL"] } }),
  ],
  RequireNonRootUser: [
    [
      ...anywhere({ runAsUser: 5 }),
      labelled({ "uds/user": "7", "uds/group": "8", "uds/fsgroup": "9" }),
      labelled({ "uds/user": "nobody" }),
    ],
    [
      ...anywhere({ runAsUser: 0 }),
      ...anywhere({ runAsNonRoot: false }),
      inPod({ supplementalGroups: [0] }),
    ],
  ],
  RestrictCapabilities: [
    inEach({ capabilities: { add: ["NET_BIND_SERVICE"] } }),
    inEach({ capabilities: { add: ["NET_BIND_SERVICE", "NET_ADMIN"] } }),
  ],
  RestrictExternalNames: [
    [service({ type: "LoadBalancer" })],
    [service({ type: "ExternalName", externalName: "example.com" })],
  ],
  // A hostPath volume breaks RestrictVolumeTypes too, so no Pod with one passes.
  RestrictHostPathWrite: [[mounting({ emptyDir: {} })], [mounting({ hostPath: { path: "/" } })]],
  RestrictHostPorts: [
    inContainers({ ports: [{ containerPort: 80 }] }),
    inContainers({ ports: [{ containerPort: 80, hostPort: 80 }] }),
  ],
  RestrictIstioAmbientOverrides: [
    [annotated("ambient.istio.io/redirection")],
    [annotated("ambient.istio.io/bypass-inbound-capture")],
  ],
  RestrictIstioSidecarOverrides: [
    [annotated("sidecar.istio.io/logLevel")],
    [annotated("sidecar.istio.io/proxyImage"), annotated("proxy.istio.io/config")],
  ],
  RestrictIstioTrafficOverrides: [
    [labelled({ "sidecar.istio.io/inject": "true" })],
    [
      labelled({ "sidecar.istio.io/inject": "false" }),
      annotated("traffic.sidecar.istio.io/excludeOutboundPorts"),
    ],
  ],
  RestrictIstioUser: [
    [pod({ initContainers: [proxy] })],
    [
      ...anywhere({ runAsGroup: 1337 }),
      pod({ initContainers: [{ ...proxy, image: "registry.example.com/proxy:1" }] }),
    ],
  ],
  RestrictProcMount: [inEach({ procMount: "Default" }), inEach({ procMount: "Unmasked" })],
  RestrictSELinuxType: [
    anywhere({ seLinuxOptions: { type: "container_t" } }),
    anywhere({ seLinuxOptions: { type: "spc_t" } }),
  ],
  RestrictSeccomp: [
    anywhere({ seccompProfile: { type: "RuntimeDefault" } }),
    anywhere({ seccompProfile: { type: "Unconfined" } }),
  ],
  RestrictVolumeTypes: [
    [mounting({ secret: { secretName: "s" } }, true)],
    [mounting({ nfs: { server: "nfs", path: "/" } }), mounting({ hostPath: { path: "/" } }, true)],
  ],
};

export const placed = (object, name, namespace) =>
  mergeDeepRight(object, { metadata: { name, namespace } });
