"""Makes every container limit its memory."""

from kubernetes.client import V1Pod
from postern import Backend, Capability, Mutation, Request, Verdict, approve, deny

SEEN_BY = "example.com/seen-by"

resources = Capability("resources")
pods = resources.when(V1Pod)


@pods.mutate
def sign(request: Mutation[V1Pod]) -> None:
    request.set_annotation(SEEN_BY, f"{request.annotation(SEEN_BY) or ''},python")


@pods.validate
def limited(request: Request[V1Pod]) -> Verdict:
    for container in request.object.spec.containers if request.object.spec else ():
        if "memory" not in (container.resources and container.resources.limits or {}):
            return deny(f"{container.name} has no memory limit")
    return approve()


if __name__ == "__main__":
    Backend("python", resources).run()
