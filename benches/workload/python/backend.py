"""The workload's rules, on dicts."""

import re

from postern import Backend, Capability, Json, Mutation, Request, Verdict, approve, deny

REGISTRIES = ("registry.example.com/", "mirror.example.com/")
TAGGED = re.compile(r":[^/:]+$")

rules = Capability("pod-rules")
pods = rules.when("v1/Pod", events=["create", "update"])


def lasting(pod: Json) -> list[Json]:
    return [*pod["spec"].get("containers", []), *pod["spec"].get("initContainers", [])]


def containers(pod: Json) -> list[Json]:
    return [*lasting(pod), *pod["spec"].get("ephemeralContainers", [])]


def context(owner: Json) -> Json:
    return owner.get("securityContext") or {}


def is_pinned(image: str) -> bool:
    return "@sha256:" in image or bool(TAGGED.search(image)) and not image.endswith(":latest")


@pods.validate
def no_privileged(request: Request[Json]) -> Verdict:
    pod = request.object
    passes = not any(context(it).get("privileged") for it in containers(pod))
    return approve() if passes else deny("Privileged containers are not allowed")


@pods.validate
def no_host_namespaces(request: Request[Json]) -> Verdict:
    pod = request.object
    spec = pod["spec"]
    passes = not (spec.get("hostNetwork") or spec.get("hostPID") or spec.get("hostIPC"))
    return approve() if passes else deny("Host network, PID and IPC namespaces are not allowed")


@pods.validate
def no_host_path(request: Request[Json]) -> Verdict:
    pod = request.object
    passes = not any("hostPath" in it for it in pod["spec"].get("volumes", []))
    return approve() if passes else deny("hostPath volumes are not allowed")


@pods.validate
def run_as_non_root(request: Request[Json]) -> Verdict:
    pod = request.object
    inherited = context(pod["spec"]).get("runAsNonRoot")
    passes = all(context(it).get("runAsNonRoot", inherited) for it in containers(pod))
    return approve() if passes else deny("Containers must set runAsNonRoot to true")


@pods.validate
def drop_all_capabilities(request: Request[Json]) -> Verdict:
    pod = request.object
    capabilities = (context(it).get("capabilities", {}) for it in containers(pod))
    passes = all("ALL" in it.get("drop", []) for it in capabilities)
    return approve() if passes else deny("Containers must drop ALL capabilities")


@pods.validate
def no_privilege_escalation(request: Request[Json]) -> Verdict:
    pod = request.object
    passes = all(context(it).get("allowPrivilegeEscalation") is False for it in containers(pod))
    return approve() if passes else deny("Containers must set allowPrivilegeEscalation to false")


@pods.validate
def allowed_registries(request: Request[Json]) -> Verdict:
    pod = request.object
    passes = all(it.get("image", "").startswith(REGISTRIES) for it in containers(pod))
    return approve() if passes else deny("Images must come from an allowed registry")


@pods.validate
def pinned_images(request: Request[Json]) -> Verdict:
    pod = request.object
    passes = all(is_pinned(it.get("image", "")) for it in containers(pod))
    return approve() if passes else deny("Images must have a digest or a tag other than latest")


@pods.validate
def resource_limits(request: Request[Json]) -> Verdict:
    pod = request.object
    limits = (it.get("resources", {}).get("limits", {}) for it in lasting(pod))
    passes = all("cpu" in it and "memory" in it for it in limits)
    return approve() if passes else deny("Containers must set cpu and memory limits")


@pods.validate
def required_labels(request: Request[Json]) -> Verdict:
    pod = request.object
    labels = pod["metadata"].get("labels", {})
    passes = labels.get("app") and labels.get("team")
    return approve() if passes else deny("Pods must have the labels app and team")


@pods.mutate
def add_label(request: Mutation[Json]) -> None:
    request.set_label("example.com/admitted", "true")


@pods.mutate
def default_seccomp(request: Mutation[Json]) -> None:
    own = request.object["spec"].setdefault("securityContext", {})
    own.setdefault("seccompProfile", {"type": "RuntimeDefault"})


if __name__ == "__main__":
    Backend("workload", rules).run()
