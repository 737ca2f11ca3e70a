"""The module's backend."""

from kubernetes.client import V1Pod
from postern import Backend, Capability, Json, Mutation, Request, Verdict, approve, deny

pods = Capability("pods")


@pods.when(V1Pod).mutate
def label(request: Mutation[V1Pod]) -> None:
    request.set_label("example.com/admitted", "true")


@pods.when("workloads").validate
def pinned_images(request: Request[Json]) -> Verdict:
    """Judges Pods, and Deployments, Jobs and the others that make them."""
    spec = request.object
    # Each kind has some of these fields on the way to its Pod's spec.
    for field in ("spec", "jobTemplate", "spec", "template", "spec"):
        spec = spec.get(field) or spec
    for group in ("containers", "initContainers", "ephemeralContainers"):
        for container in spec.get(group) or ():
            if container.get("image", "").endswith(":latest"):
                return deny(f"{container['image']} uses the tag latest")
    return approve()


if __name__ == "__main__":
    Backend("backend", pods).run()
