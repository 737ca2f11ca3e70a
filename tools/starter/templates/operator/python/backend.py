"""The module's backend: an operator that publishes each Website as a ConfigMap."""

from kubernetes.client import V1Condition, V1ConfigMap, V1ObjectMeta
from postern import Backend, Capability, Event, Kind, Request, Verdict, approve, deny
from pydantic import BaseModel


class WebsiteSpec(BaseModel):
    host: str
    content: str = "hello"


class WebsiteStatus(BaseModel):
    url: str | None = None
    conditions: list[V1Condition] | None = None


class Website(BaseModel):
    """A page that is served under a host name."""

    metadata: V1ObjectMeta
    spec: WebsiteSpec
    status: WebsiteStatus | None = None


WEBSITE = Kind(Website, "example.com/v1/Website", plural="websites")

websites = Capability("websites")
websites.defines(WEBSITE)


@websites.when(WEBSITE).validate
def host(request: Request[Website]) -> Verdict:
    if not request.object.spec.host.endswith(".example.com"):
        return deny("the host must end with .example.com")
    return approve()


@websites.when(WEBSITE).reconcile(owns=V1ConfigMap, writes_status=True)
def publish(event: Event[Website]) -> None:
    site = event.object
    page = V1ConfigMap(
        metadata=V1ObjectMeta(name=site.metadata.name),
        data={"index.html": site.spec.content},
    )
    event.apply_children(page)
    event.update_status(WebsiteStatus(url=f"https://{site.spec.host}"))
    event.set_condition("Ready", True, "Published")


@websites.when(WEBSITE).finalize(finalizer="example.com/unpublish")
def unpublish(event: Event[Website]) -> None:
    # Kubernetes deletes the ConfigMap with its owner. Undo here what lies outside the cluster.
    event.record_event("Unpublished", f"{event.object.spec.host} is no longer served")


if __name__ == "__main__":
    Backend("backend", websites).run()
