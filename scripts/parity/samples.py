"""Valid objects of every kind. The first of each is stored, and others then depend on some."""

import base64
import subprocess
from pathlib import Path

from api_server import Json

NAME = "stored"
LABELS = {"app": "web"}
SELECTOR = {"matchLabels": LABELS}
CONTAINER = {"name": "a", "image": "a", "ports": [{"containerPort": 80}], "resources": {}}
SIZED = {**CONTAINER, "name": "b", "resources": {"limits": {"cpu": "0.5", "memory": "1024Mi"}}}
POD = {"containers": [CONTAINER]}
TEMPLATE = {"metadata": {"labels": LABELS}, "spec": POD}
WORKLOAD = {"selector": SELECTOR, "template": TEMPLATE}
JOB = {"template": {"metadata": {"labels": LABELS}, "spec": {**POD, "restartPolicy": "Never"}}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}
PORTS = {"ports": [{"name": "a", "port": 53}, {"name": "b", "port": 53, "protocol": "UDP"}]}
TERM = {"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["app", "absent"]}
SPOT = {"key": "spot", "operator": "Exists"}
ACCESS = {"resourceAttributes": {"namespace": "default", "verb": "get", "resource": "pods"}}
SCALING = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}}
RBAC = {
    "roleRef": {"kind": "ClusterRole", "name": "a"},
    "subjects": [{"kind": "User", "name": "a"}],
}
DEVICE_SLICE = {"driver": "a.example.com", "pool": {"name": "a", "resourceSliceCount": 1}}
DEVICE = {"capacity": {"memory": {"value": "1024Mi"}}}
OBJECT = {"type": "object"}
TEXT = {"type": "string"}
PART = {**OBJECT, "properties": {"name": TEXT, "weight": {"type": "integer", "default": 1}}}
WIDGET_SPEC = {
    "size": {"type": "integer", "default": 3},
    "colour": TEXT,
    "note": {**TEXT, "nullable": True, "default": "none"},
    "main": {**PART, "default": {}},
    "parts": {"type": "array", "items": PART},
    "byName": {**OBJECT, "additionalProperties": PART},
    "free": {**PART, "x-kubernetes-preserve-unknown-fields": True},
    "inner": {**PART, "x-kubernetes-embedded-resource": True},
}
WIDGET_STATUS = {**OBJECT, "default": {}, "properties": {"phase": {**TEXT, "default": "New"}}}
WIDGET_SCHEMA = {"spec": {**OBJECT, "properties": WIDGET_SPEC}, "status": WIDGET_STATUS}
WIDGET_VERSION = {
    "served": True,
    "subresources": {"status": {}},
    "schema": {"openAPIV3Schema": {**OBJECT, "properties": WIDGET_SCHEMA}},
}
DEFINITION = {
    "group": "example.com",
    "scope": "Namespaced",
    "names": {"kind": "Widget", "plural": "widgets"},
    "versions": [{"name": it, "storage": it == "v1", **WIDGET_VERSION} for it in ("v1", "v2")],
}
STRANGE = {"name": "a", "other": 1}
INNER = {"apiVersion": "v1", "kind": "A", "metadata": {"labels": {}}}
WIDGETS: list[Json] = [
    {"spec": {"colour": "red"}},
    {"spec": {"size": None, "colour": None, "note": None}, "status": {"phase": "Old"}, "other": 1},
    {"spec": {"parts": [STRANGE, {}], "byName": {"a": STRANGE, "b": None}, "free": STRANGE}},
    {"spec": {"size": 0, "colour": "", "parts": [], "main": None, "inner": STRANGE | INNER}},
]


def specs(*each: Json) -> list[Json]:
    return [{"spec": spec} for spec in each]


def marked(key: str, value: str = "true") -> Json:
    return {"metadata": {"annotations": {key: value}}}


def metric(kind: str, source: Json, **target: object) -> Json:
    return {"type": kind, kind[0].lower() + kind[1:]: {**source, "target": target}}


def claims(request: Json) -> Json:
    return {"devices": {"requests": [{"name": "a", **request}]}}


def pods() -> list[Json]:
    armor = marked("container.apparmor.security.beta.kubernetes.io/a", "localhost/own")
    spread = {**TERM, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}}
    placed = {**POD, "affinity": affinity, "topologySpreadConstraints": [spread]}
    sidecar = {**SIZED, "name": "c", "restartPolicy": "Always"}
    whole = {"containers": [SIZED], "initContainers": [sidecar]}
    return [
        *specs(POD, {"containers": [SIZED], "hostNetwork": True, "serviceAccount": NAME}),
        *specs({**whole, "resources": {"limits": {"cpu": 4, "memory": "8Gi"}}}),
        *specs({**POD, "schedulingGates": [{"name": "a"}], "volumes": [{"name": "a"}]}),
        *specs({**POD, "runtimeClassName": NAME, "tolerations": [SPOT, {**SPOT, "key": "b"}]}),
        {**armor, "spec": POD},
        {"metadata": {"labels": LABELS}, "spec": placed},
        {"metadata": {"labels": {"patched": "yes"}}, "spec": POD},
    ]


def autoscalers() -> list[Json]:
    named = {"metric": {"name": "a", "selector": SELECTOR}}
    described = {**named, "describedObject": SCALING["scaleTargetRef"]}
    metrics = [
        metric("Resource", {"name": "cpu"}, type="Utilization", averageUtilization=50),
        metric("Resource", {"name": "memory"}, type="AverageValue", averageValue="1024Mi"),
        metric("Pods", named, type="AverageValue", averageValue=1000),
        metric("Object", described, type="AverageValue", averageValue="0.5"),
        metric("External", named, type="Value", value=5),
    ]
    base = {**SCALING, "maxReplicas": 3}
    rich = {**base, "metrics": metrics, "behavior": {"scaleDown": {"selectPolicy": "Min"}}}
    return [*specs(base, rich), {"metadata": {"labels": {"patched": "yes"}}, "spec": rich}]


def signed(folder: Path) -> dict[str, list[Json]]:
    """The kinds that hold keys and certificates."""

    def openssl(arguments: str) -> str:
        command = ["openssl", *arguments.split()]
        return base64.b64encode(subprocess.check_output(command, cwd=folder)).decode()

    (folder / "uid").write_text("pod")
    openssl("genpkey -algorithm ed25519 -out own.key")
    request = "req -new -key own.key -subj /CN=a"
    authority = base64.b64decode(openssl(f"{request} -x509")).decode()
    signer = {"signerName": "example.com/a"}
    of_pod = {
        **{f"{it}Name": "a" for it in ("pod", "serviceAccount", "node")},
        **{f"{it}UID": it for it in ("pod", "serviceAccount", "node")},
        "pkixPublicKey": openssl("pkey -in own.key -pubout -outform DER"),
        "proofOfPossession": openssl("pkeyutl -sign -rawin -inkey own.key -in uid"),
    }
    signing = {**signer, "request": openssl(request), "usages": ["client auth"], "username": "a"}
    return {
        "CertificateSigningRequest": specs(signing),
        "ClusterTrustBundle": specs({"trustBundle": authority}),
        "PodCertificateRequest": specs(signer | of_pod),
    }


def samples(folder: Path) -> dict[str, list[Json]]:
    """By kind, or by version and kind. Those that admission plugins read come first."""
    limits = {"type": "Container", "default": {"cpu": 2}, "defaultRequest": {"memory": "64Mi"}}
    scheduling = {"nodeSelector": {"runtime": "a"}, "tolerations": [SPOT]}
    overhead = {"podFixed": {"cpu": "0.25"}}
    backend = {"service": {"name": "a", "port": {"number": 80}}}
    involved = {"kind": "Pod", "namespace": "default", "name": "a"}
    event = {"eventTime": "2020-01-02T03:04:05.000000Z", "type": "Normal", "reportingInstance": "a"}
    event |= {"action": "A", "reason": "A"}
    limited = {"limitResponse": {"type": "Queue", "queuing": {}}}
    parent = {"parentRef": {"resource": "services", "namespace": "default", "name": "a"}}
    candidate = {"leaseName": "a", "binaryVersion": "1.2.3", "emulationVersion": "1.2.3"}
    served = {"group": "b.example.com", "version": "v1", "groupPriorityMinimum": 1}
    attached = {"attacher": "a", "nodeName": "a", "source": {"persistentVolumeName": "a"}}
    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
    source = {"kind": "PersistentVolumeClaim", "name": "a"}
    added = {"timeAdded": "2020-01-02T03:04:05Z"}
    exact = {"deviceClassName": "a"}
    return {
        "ServiceAccount": [
            {"automountServiceAccountToken": False, "imagePullSecrets": [{"name": "a"}]},
            {"secrets": [{"name": "a", "kind": "Secret"}]},
        ],
        "LimitRange": specs({"limits": [limits]}),
        "PriorityClass": [{"value": 5, "globalDefault": True}],
        "RuntimeClass": [{"handler": "a", "overhead": overhead, "scheduling": scheduling}],
        "StorageClass": [
            {**marked("storageclass.kubernetes.io/is-default-class"), "provisioner": "a"}
        ],
        "IngressClass": [
            marked("ingressclass.kubernetes.io/is-default-class")
            | {"spec": {"controller": "a.b/c"}}
        ],
        "CustomResourceDefinition": [
            {"metadata": {"name": "widgets.example.com"}, "spec": DEFINITION}
        ],
        "Widget": [*WIDGETS, {"metadata": {"labels": {"patched": "yes"}}, "spec": {}}],
        "Pod": pods(),
        "Service": specs(
            PORTS,
            {**PORTS, "type": "LoadBalancer", "externalTrafficPolicy": "Local"},
            {**PORTS, "type": "NodePort", "sessionAffinity": "ClientIP"},
            {"type": "ExternalName", "externalName": "example.com"},
            {"clusterIP": "None"},
            {"clusterIP": "None", "selector": LABELS},
        ),
        "Binding": [{"target": {"kind": "Node", "name": "a"}}],
        "ConfigMap": [{"data": {"a": "b"}}],
        "Endpoints": [{"subsets": [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 1}]}]}],
        "v1/Event": [{**event, "involvedObject": involved, "reportingComponent": "a.b/c"}],
        "Event": [{**event, "regarding": involved, "reportingController": "a.b/c"}],
        "Namespace": [{}],
        "Node": [{"spec": {"podCIDR": "10.1.0.0/24"}, "status": {"capacity": {"cpu": 2}}}],
        "PersistentVolume": specs({**volume, "hostPath": {"path": "/a"}}),
        "PersistentVolumeClaim": specs(CLAIM, {**CLAIM, "dataSource": source}),
        "PodTemplate": [{"template": TEMPLATE}],
        "ReplicationController": specs({"template": TEMPLATE}),
        "ResourceQuota": specs({"hard": {"count/others.example.com": "1000"}}),
        "Secret": [{"stringData": {"a": "b"}, "data": {"a": "YQ==", "b": ""}}],
        "APIService": [
            {"metadata": {"name": "v1.b.example.com"}, "spec": {**served, "versionPriority": 1}}
        ],
        "ControllerRevision": [{"revision": 1, "data": {"a": 1}}],
        "DaemonSet": specs(WORKLOAD),
        "Deployment": specs(WORKLOAD, {**WORKLOAD, "strategy": {"type": "Recreate"}}),
        "ReplicaSet": specs(WORKLOAD),
        "StatefulSet": specs(
            {**WORKLOAD, "volumeClaimTemplates": [{"metadata": {"name": "a"}, "spec": CLAIM}]}
        ),
        "SelfSubjectReview": [{}],
        "TokenReview": specs({"token": "a"}),
        "LocalSubjectAccessReview": [{"metadata": {"name": None}, "spec": {**ACCESS, "user": "a"}}],
        "SelfSubjectAccessReview": [{"metadata": {"name": None}, "spec": ACCESS}],
        "SelfSubjectRulesReview": specs({"namespace": "default"}),
        "SubjectAccessReview": [{"metadata": {"name": None}, "spec": {**ACCESS, "user": "a"}}],
        "autoscaling/v1/HorizontalPodAutoscaler": specs({**SCALING, "maxReplicas": 3}),
        "HorizontalPodAutoscaler": autoscalers(),
        "CronJob": specs({"schedule": "* * * * *", "jobTemplate": {"spec": JOB}}),
        "Job": [*specs(JOB), {"metadata": {"labels": LABELS}, "spec": {**JOB, "parallelism": 2}}],
        "Lease": specs({"holderIdentity": "a"}),
        "LeaseCandidate": specs({**candidate, "strategy": "OldestEmulationVersion"}),
        "EndpointSlice": [{"addressType": "IPv4", "endpoints": [{"addresses": ["192.0.2.1"]}]}],
        "FlowSchema": specs({"priorityLevelConfiguration": {"name": "global-default"}}),
        "PriorityLevelConfiguration": specs({"type": "Limited", "limited": limited}),
        "StorageVersion": [{"metadata": {"name": "example.com.others"}}],
        "Ingress": specs({"defaultBackend": backend}),
        "IPAddress": [{"metadata": {"name": "192.0.2.1"}, "spec": parent}],
        "NetworkPolicy": specs({}, {"egress": [{"ports": [{"port": 53}]}]}),
        "ServiceCIDR": specs({"cidrs": ["10.0.0.0/25"]}),
        "PodDisruptionBudget": specs({"minAvailable": 1, "selector": SELECTOR}),
        "ClusterRoleBinding": [RBAC],
        "RoleBinding": [RBAC],
        "ClusterRole": [{}],
        "Role": [{}, {"rules": []}],
        "DeviceClass": specs({}),
        "resource.k8s.io/v1beta1/ResourceClaim": specs(claims(exact)),
        "ResourceClaim": specs(claims({"exactly": exact})),
        "resource.k8s.io/v1beta1/ResourceClaimTemplate": specs({"spec": claims(exact)}),
        "ResourceClaimTemplate": specs({"spec": claims({"exactly": exact})}),
        "resource.k8s.io/v1beta1/ResourceSlice": specs(
            {**DEVICE_SLICE, "allNodes": True, "devices": [{"name": "a", "basic": DEVICE}]}
        ),
        "ResourceSlice": specs(
            {**DEVICE_SLICE, "allNodes": True, "devices": [{"name": "a", **DEVICE}]}
        ),
        "DeviceTaintRule": specs({"taint": {"key": "a", "effect": "NoSchedule", **added}}),
        "CSIDriver": specs({}),
        "CSINode": specs({"drivers": [{"name": "a", "nodeID": "a"}]}),
        "CSIStorageCapacity": [{"storageClassName": "a", "capacity": "1024Mi"}],
        "VolumeAttachment": specs(attached),
        "VolumeAttributesClass": [{"driverName": "a", "parameters": {"a": "b"}}],
        "StorageVersionMigration": specs({"resource": {"version": "v1", "resource": "secrets"}}),
        **signed(folder),
    }
