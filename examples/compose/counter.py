"""Numbers the Pods of each namespace, by a counter in the store."""

from postern import Backend, Capability, Json, Mutation

counter = Capability("counter", store=True)


@counter.when("Pod").mutate
def number(request: Mutation[Json]) -> None:
    count = request.store.increment(request.namespace or "")
    request.set_annotation("example.com/number", str(count))


if __name__ == "__main__":
    Backend("counter", counter).run()
