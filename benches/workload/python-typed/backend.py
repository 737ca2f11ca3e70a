"""The workload's rules, on the models of `kubernetes.client`."""

import re

from kubernetes.client import (
    V1Container,
    V1EphemeralContainer,
    V1Pod,
    V1PodSecurityContext,
    V1PodSpec,
    V1SeccompProfile,
    V1SecurityContext,
)
from postern import Backend, Capability, Mutation, Request, Verdict, approve, deny

REGISTRIES = ("registry.example.com/", "mirror.example.com/")
TAGGED = re.compile(r":[^/:]+$")

rules = Capability("pod-rules")
pods = rules.when(V1Pod, events=["create", "update"])


def spec_of(request: Request[V1Pod]) -> V1PodSpec:
    return request.object.spec or V1PodSpec(containers=[])


def lasting(pod: V1PodSpec) -> list[V1Container]:
    return [*pod.containers, *(pod.init_containers or [])]


def containers(pod: V1PodSpec) -> list[V1Container | V1EphemeralContainer]:
    return [*lasting(pod), *(pod.ephemeral_containers or [])]


def contexts(pod: V1PodSpec) -> list[V1SecurityContext]:
    return [it.security_context or V1SecurityContext() for it in containers(pod)]


def is_pinned(image: str) -> bool:
    return "@sha256:" in image or bool(TAGGED.search(image)) and not image.endswith(":latest")


@pods.validate
def no_privileged(request: Request[V1Pod]) -> Verdict:
    pod = spec_of(request)
    passes = not any(it.privileged for it in contexts(pod))
    return approve() if passes else deny("Privileged containers are not allowed")


@pods.validate
def no_host_namespaces(request: Request[V1Pod]) -> Verdict:
    pod = spec_of(request)
    passes = not (pod.host_network or pod.host_pid or pod.host_ipc)
    return approve() if passes else deny("Host network, PID and IPC namespaces are not allowed")


@pods.validate
def no_host_path(request: Request[V1Pod]) -> Verdict:
    pod = spec_of(request)
    passes = not any(it.host_path for it in pod.volumes or [])
    return approve() if passes else deny("hostPath volumes are not allowed")


@pods.validate
def run_as_non_root(request: Request[V1Pod]) -> Verdict:
    pod = spec_of(request)
    inherited = pod.security_context and pod.security_context.run_as_non_root
    own = (it.run_as_non_root for it in contexts(pod))
    passes = all(inherited if it is None else it for it in own)
    return approve() if passes else deny("Containers must set runAsNonRoot to true")


@pods.validate
def drop_all_capabilities(request: Request[V1Pod]) -> Verdict:
    pod = spec_of(request)
    passes = all(it.capabilities and "ALL" in (it.capabilities.drop or []) for it in contexts(pod))
    return approve() if passes else deny("Containers must drop ALL capabilities")


@pods.validate
def no_privilege_escalation(request: Request[V1Pod]) -> Verdict:
    pod = spec_of(request)
    passes = all(it.allow_privilege_escalation is False for it in contexts(pod))
    return approve() if passes else deny("Containers must set allowPrivilegeEscalation to false")


@pods.validate
def allowed_registries(request: Request[V1Pod]) -> Verdict:
    pod = spec_of(request)
    passes = all((it.image or "").startswith(REGISTRIES) for it in containers(pod))
    return approve() if passes else deny("Images must come from an allowed registry")


@pods.validate
def pinned_images(request: Request[V1Pod]) -> Verdict:
    pod = spec_of(request)
    passes = all(is_pinned(it.image or "") for it in containers(pod))
    return approve() if passes else deny("Images must have a digest or a tag other than latest")


@pods.validate
def resource_limits(request: Request[V1Pod]) -> Verdict:
    pod = spec_of(request)
    limits = (it.resources and it.resources.limits or {} for it in lasting(pod))
    passes = all("cpu" in it and "memory" in it for it in limits)
    return approve() if passes else deny("Containers must set cpu and memory limits")


@pods.validate
def required_labels(request: Request[V1Pod]) -> Verdict:
    passes = request.label("app") and request.label("team")
    return approve() if passes else deny("Pods must have the labels app and team")


@pods.mutate
def add_label(request: Mutation[V1Pod]) -> None:
    request.set_label("example.com/admitted", "true")


@pods.mutate
def default_seccomp(request: Mutation[V1Pod]) -> None:
    pod = spec_of(request)
    if pod.security_context is None:
        pod.security_context = V1PodSecurityContext()
    if pod.security_context.seccomp_profile is None:
        pod.security_context.seccomp_profile = V1SeccompProfile(type="RuntimeDefault")


if __name__ == "__main__":
    Backend("workload", rules).run()
