// The workload's rules, on the TypeScript SDK. See ../RULES.md.

import { approve, Backend, Capability, deny, type ObjectOf } from "@postern/sdk";

type Pod = ObjectOf<"Pod">;

const REGISTRIES = ["registry.example.com/", "mirror.example.com/"];
const TAGGED = /:[^/:]+$/;

const lasting = ({ spec }: Pod) => [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])];
const containers = (pod: Pod) => [...lasting(pod), ...(pod.spec?.ephemeralContainers ?? [])];

const rules = new Capability("pod-rules");
const pods = rules.when("Pod").isCreatedOrUpdated();

/** Adds one validating binding. */
function rule(name: string, message: string, passes: (pod: Pod) => boolean) {
  pods.validate(({ object }) => (passes(object) ? approve() : deny(message)), { name });
}

rule("no-privileged", "Privileged containers are not allowed", (pod) =>
  containers(pod).every((c) => !c.securityContext?.privileged),
);

rule(
  "no-host-namespaces",
  "Host network, PID and IPC namespaces are not allowed",
  ({ spec }) => !(spec?.hostNetwork || spec?.hostPID || spec?.hostIPC),
);

rule(
  "no-host-path",
  "hostPath volumes are not allowed",
  ({ spec }) => !spec?.volumes?.some((volume) => volume.hostPath),
);

rule("run-as-non-root", "Containers must set runAsNonRoot to true", (pod) =>
  containers(pod).every(
    (c) => c.securityContext?.runAsNonRoot ?? pod.spec?.securityContext?.runAsNonRoot,
  ),
);

rule("drop-all-capabilities", "Containers must drop ALL capabilities", (pod) =>
  containers(pod).every((c) => c.securityContext?.capabilities?.drop?.includes("ALL")),
);

rule("no-privilege-escalation", "Containers must set allowPrivilegeEscalation to false", (pod) =>
  containers(pod).every((c) => c.securityContext?.allowPrivilegeEscalation === false),
);

rule("allowed-registries", "Images must come from an allowed registry", (pod) =>
  containers(pod).every((c) => REGISTRIES.some((registry) => c.image?.startsWith(registry))),
);

rule("pinned-images", "Images must have a digest or a tag other than latest", (pod) =>
  containers(pod).every(
    ({ image = "" }) =>
      image.includes("@sha256:") || (TAGGED.test(image) && !image.endsWith(":latest")),
  ),
);

rule("resource-limits", "Containers must set cpu and memory limits", (pod) =>
  lasting(pod).every((c) => c.resources?.limits?.cpu && c.resources.limits.memory),
);

rule("required-labels", "Pods must have the labels app and team", ({ metadata }) =>
  ["app", "team"].every((label) => metadata?.labels?.[label]),
);

pods.mutate((request) => request.setLabel("example.com/admitted", "true"), { name: "add-label" });

pods.mutate(
  ({ object: { spec } }) => {
    if (spec) (spec.securityContext ??= {}).seccompProfile ??= { type: "RuntimeDefault" };
  },
  { name: "default-seccomp" },
);

await new Backend("workload").add(rules).run();
