"""Judges the Pods that ask for it, and notes each ConfigMap that it finalizes."""

from postern import Backend, Capability, Event, Json, Request, Verdict, approve, deny

held = Capability("held", store=True)


@held.when("Pod", labels={"python": ""}).validate
def judge(request: Request[Json]) -> Verdict:
    return deny("forbidden") if request.label("python") == "deny" else approve()


@held.when("ConfigMap", labels={"held": "true"}).finalize
def release(event: Event[Json]) -> None:
    event.store.set(event.object["metadata"]["name"], "")


if __name__ == "__main__":
    Backend("python", held).run()
