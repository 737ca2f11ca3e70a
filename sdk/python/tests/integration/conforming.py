"""A backend with one binding of each sort, which all succeed."""

from kubernetes.client import V1Pod

from postern import Backend, Capability, approve, deny

every = Capability("every", store=True)
pods = every.when(V1Pod, events=["create", "update", "delete"])


@pods.mutate
def label(request):
    request.set_label("example.com/seen", "true")


@every.when("Pod").mutate
async def annotate(request):
    request.set_annotation("example.com/seen", str(request.label("example.com/seen")))


@pods.validate
async def count(request):
    await request.aio.store.increment("reviews")
    return deny("no host network") if request.object.spec.host_network else approve()


@pods.validate
def no_latest(request):
    images = [it.image or "" for it in request.object.spec.containers or []]
    return deny("pin the image", 403) if any(":latest" in it for it in images) else approve()


@pods.watch
@every.schedule(cron="0 3 * * *")
def note(context):
    context.store.set("last", type(context).__name__)


@pods.reconcile
def again(_):
    return 60


@pods.finalize
async def release(event):
    await event.aio.store.remove("last")


Backend("conforming", every).run()
