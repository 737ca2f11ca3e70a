"""The workload's rules, as kopf's admission handlers."""

import logging
import re
from typing import Any

import kopf
from server import serve

Json = Any

REGISTRIES = ("registry.example.com/", "mirror.example.com/")
TAGGED = re.compile(r":[^/:]+$")


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.admission.server = serve
    settings.posting.enabled = False
    logging.disable()


def refuse(warnings: list[str], message: str) -> None:
    """kopf reports only the first error, so the server takes the messages from the warnings."""
    warnings.append(message)
    raise kopf.AdmissionError(message)


def lasting(pod: Json) -> list[Json]:
    return [*pod["spec"].get("containers", []), *pod["spec"].get("initContainers", [])]


def containers(pod: Json) -> list[Json]:
    return [*lasting(pod), *pod["spec"].get("ephemeralContainers", [])]


def context(owner: Json) -> Json:
    return owner.get("securityContext") or {}


def is_pinned(image: str) -> bool:
    return "@sha256:" in image or bool(TAGGED.search(image)) and not image.endswith(":latest")


@kopf.on.validate("v1", "pods", operations=["CREATE", "UPDATE"])
async def no_privileged(body: kopf.Body, warnings: list[str], **_: Any) -> None:
    passes = not any(context(it).get("privileged") for it in containers(body))
    if not passes:
        refuse(warnings, "Privileged containers are not allowed")


@kopf.on.validate("v1", "pods", operations=["CREATE", "UPDATE"])
async def no_host_namespaces(body: kopf.Body, warnings: list[str], **_: Any) -> None:
    spec = body["spec"]
    passes = not (spec.get("hostNetwork") or spec.get("hostPID") or spec.get("hostIPC"))
    if not passes:
        refuse(warnings, "Host network, PID and IPC namespaces are not allowed")


@kopf.on.validate("v1", "pods", operations=["CREATE", "UPDATE"])
async def no_host_path(body: kopf.Body, warnings: list[str], **_: Any) -> None:
    passes = not any("hostPath" in it for it in body["spec"].get("volumes", []))
    if not passes:
        refuse(warnings, "hostPath volumes are not allowed")


@kopf.on.validate("v1", "pods", operations=["CREATE", "UPDATE"])
async def run_as_non_root(body: kopf.Body, warnings: list[str], **_: Any) -> None:
    inherited = context(body["spec"]).get("runAsNonRoot")
    passes = all(context(it).get("runAsNonRoot", inherited) for it in containers(body))
    if not passes:
        refuse(warnings, "Containers must set runAsNonRoot to true")


@kopf.on.validate("v1", "pods", operations=["CREATE", "UPDATE"])
async def drop_all_capabilities(body: kopf.Body, warnings: list[str], **_: Any) -> None:
    capabilities = (context(it).get("capabilities", {}) for it in containers(body))
    passes = all("ALL" in it.get("drop", []) for it in capabilities)
    if not passes:
        refuse(warnings, "Containers must drop ALL capabilities")


@kopf.on.validate("v1", "pods", operations=["CREATE", "UPDATE"])
async def no_privilege_escalation(body: kopf.Body, warnings: list[str], **_: Any) -> None:
    passes = all(context(it).get("allowPrivilegeEscalation") is False for it in containers(body))
    if not passes:
        refuse(warnings, "Containers must set allowPrivilegeEscalation to false")


@kopf.on.validate("v1", "pods", operations=["CREATE", "UPDATE"])
async def allowed_registries(body: kopf.Body, warnings: list[str], **_: Any) -> None:
    passes = all(it.get("image", "").startswith(REGISTRIES) for it in containers(body))
    if not passes:
        refuse(warnings, "Images must come from an allowed registry")


@kopf.on.validate("v1", "pods", operations=["CREATE", "UPDATE"])
async def pinned_images(body: kopf.Body, warnings: list[str], **_: Any) -> None:
    passes = all(is_pinned(it.get("image", "")) for it in containers(body))
    if not passes:
        refuse(warnings, "Images must have a digest or a tag other than latest")


@kopf.on.validate("v1", "pods", operations=["CREATE", "UPDATE"])
async def resource_limits(body: kopf.Body, warnings: list[str], **_: Any) -> None:
    limits = (it.get("resources", {}).get("limits", {}) for it in lasting(body))
    passes = all("cpu" in it and "memory" in it for it in limits)
    if not passes:
        refuse(warnings, "Containers must set cpu and memory limits")


@kopf.on.validate("v1", "pods", operations=["CREATE", "UPDATE"])
async def required_labels(body: kopf.Body, warnings: list[str], **_: Any) -> None:
    labels = body["metadata"].get("labels", {})
    passes = labels.get("app") and labels.get("team")
    if not passes:
        refuse(warnings, "Pods must have the labels app and team")


@kopf.on.mutate("v1", "pods", operations=["CREATE", "UPDATE"])
async def add_label(patch: kopf.Patch, **_: Any) -> None:
    patch.metadata.labels["example.com/admitted"] = "true"


@kopf.on.mutate("v1", "pods", operations=["CREATE", "UPDATE"])
async def default_seccomp(spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    if "seccompProfile" not in context(spec):
        patch.spec["securityContext"] = {"seccompProfile": {"type": "RuntimeDefault"}}
