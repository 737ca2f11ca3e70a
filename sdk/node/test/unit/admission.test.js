import assert from "node:assert/strict";
import { test } from "node:test";

import { Engine } from "../../dist/core/index.js";
import { approve, Backend, Capability, CustomKind, deny } from "../../dist/index.js";
import { Harness } from "../../dist/testing/index.js";
import { pod, review } from "../support/objects.js";

function harness(write) {
  const capability = new Capability("c");
  const backend = new Backend("test").add(capability);
  write(capability, backend);
  return Harness.start(backend);
}

test("whatever is thrown keeps its text, and only a verdict is consent", async () => {
  const thrower = (thrown) => () => {
    throw thrown;
  };
  for (const [callback, cause] of [
    [thrower(new Error("outer", { cause: new Error("inner") })), "outer: inner"],
    [thrower(new AggregateError([new Error("a"), "b"])), "AggregateError: a; b"],
    [thrower("plain"), "plain"],
    [thrower({ status: 404 }), "{ status: 404 }"],
    [thrower(undefined), "undefined"],
    [() => {}, "it returned nothing"],
    [() => true, "it returned a value of type boolean"],
  ]) {
    const { code, message } = await (
      await harness((c) => c.when("Pod").validate(callback))
    ).create(pod());
    assert.equal(code, 500);
    assert.ok(message.startsWith(`c/validate-pod failed: ${cause}`), message);
  }
});

test("no callback sees another's stray or failed changes", async () => {
  const subject = await harness((c) => {
    c.when("Pod")
      .mutate((it) => it.setLabel("half", "done").setLabel("n", 1), { onError: "ignore" })
      .mutate((it) => (it.setLabel("denied", "yes"), deny("no")), { onError: "ignore" })
      .mutate((it) => (it.object = { ...it.object, status: {} }))
      .validate(
        (it) => ((it.object.metadata.labels = { half: "" }), (it.raw.name = "x"), approve()),
      )
      .validate((it) =>
        it.hasLabel("half") || it.hasLabel("constructor") ? deny("seen") : approve(),
      );
  });
  const { allowed, object, warnings } = await subject.create(pod({ labels: {} }));
  assert.deepEqual([allowed, object], [true, { ...pod({ labels: {} }), status: {} }]);
  assert.match(warnings.join(), /must be a string, not number.*a mutation gives no verdict/);
});

test("merge pairs items by Kubernetes' keys, and an error in it changes nothing", async () => {
  const subject = await harness((c) =>
    c.when("Pod").mutate((it) => {
      assert.throws(
        () => it.merge({ status: {}, spec: { containers: [{ image: "x" }] } }),
        /key "name"/,
      );
      const ports = [{ containerPort: 80, protocol: "TCP", name: "web" }];
      const spec = {
        hostname: null,
        affinity: { x: null },
        containers: [{ name: "b", args: ["2"], ports }, { name: "c" }],
      };
      it.merge({ metadata: { finalizers: ["x", "y"] }, spec });
    }),
  );
  const containers = [{ name: "a" }, { name: "b", args: ["1"], ports: [{ containerPort: 80 }] }];
  const { object } = await subject.create(
    pod({ finalizers: ["y"] }, { hostname: "h", containers }),
  );
  const b = {
    name: "b",
    args: ["2"],
    ports: [{ containerPort: 80, protocol: "TCP", name: "web" }],
  };
  assert.deepEqual(
    object,
    pod({ finalizers: ["y", "x"] }, { containers: [{ name: "a" }, b, { name: "c" }] }),
  );
});

test("a custom kind's merge keys come from its definition", async () => {
  const parts = { items: {}, "x-kubernetes-list-map-keys": ["id"] };
  const versions = [{ name: "v1", schema: { openAPIV3Schema: { properties: { parts } } } }];
  const kind = new CustomKind({
    spec: { group: "example.com", names: { kind: "Box", plural: "boxes" }, versions },
  });
  const subject = await harness((c) =>
    c.when(kind).mutate((it) => it.merge({ parts: [{ id: 2, n: 1 }] })),
  );
  const { object } = await subject.create({
    apiVersion: "example.com/v1",
    kind: "Box",
    parts: [{ id: 1 }, { id: 2 }],
  });
  assert.deepEqual(object.parts, [{ id: 1 }, { id: 2, n: 1 }]);
});

test("a mutation of workloads leaves alone what a controller owns, Pods aside", async () => {
  const subject = await harness((c) => c.when("workloads").mutate((it) => it.setLabel("a", "b")));
  const owned = pod({ ownerReferences: [{ controller: true }] });
  const labels = async (object) => (await subject.create(object)).object.metadata.labels;
  assert.deepEqual(await labels(owned), { a: "b" });
  assert.equal(await labels({ ...owned, apiVersion: "apps/v1", kind: "ReplicaSet" }), undefined);
  assert.equal((await subject.update(owned, owned)).object.metadata.labels, undefined);
});

test("hooks run around each call, and a deletion shows the old object", async () => {
  const seen = [];
  const subject = await harness((c, backend) => {
    c.when("Pod")
      .isDeleted()
      .validate((it) => deny(`${it.object.metadata.name} ${it.oldObject.kind}`));
    backend.beforeAdmission((it) => assert.notEqual(it.name, "bad", "refused"));
    backend.afterAdmission((it, findings) => seen.push(it.operation, ...findings));
  });
  await subject.delete(pod());
  assert.deepEqual(seen, [
    "DELETE",
    { binding: "c/validate-pod", verdict: "denied", message: "web Pod" },
  ]);
  assert.match(
    (await subject.delete(pod({ name: "bad" }))).message,
    /hook before admission failed: refused/,
  );
});

function engine(callbacks, options) {
  const binding = ([name, callback]) => ({
    name,
    phase: "PHASE_MUTATE",
    filter: { targets: [] },
    callback,
  });
  const made = new Engine(
    { capabilities: [{ name: "c", bindings: Object.entries(callbacks).map(binding) }] },
    options,
  );
  return (names, deadline, sent = JSON.stringify(review(pod()))) =>
    made.mutate({ review: sent, bindings: names.map((it) => ({ id: `c/${it}` })) }, { deadline });
}

test("a mutation that hangs is aborted, frees its place, and leaves time for the next", async () => {
  let signal;
  const hangs = (_, scope) => new Promise(() => (signal = scope.signal));
  const mutate = engine({ hangs, allows: () => ({}) }, { concurrency: 1 });
  const first = mutate(["hangs", "allows"], Date.now() + 400);
  assert.match(
    (await mutate(["hangs"], Date.now() + 50))[0].failure.cause,
    /POSTERN_MAX_CONCURRENCY/,
  );
  const [hung, next] = await first;
  assert.deepEqual([signal.reason.message, next], [hung.failure.cause, { allow: {} }]);
  assert.match((await mutate(["hangs"], Date.now() + 50))[0].failure.cause, /did not finish/);
});

test("a review that cannot be read fails its bindings, and is not quoted", async () => {
  const mutate = engine({ allows: () => ({}) });
  for (const sent of ['{"password": hunter2}', "null", "{}", ""]) {
    const [{ failure }] = await mutate(["allows"], undefined, sent);
    assert.match(failure.cause, /^the review is unreadable: it (is not JSON|has no request)$/);
  }
});

test("a wildcard leaves out Leases and reviews unless they are named", async () => {
  const subject = await harness((c) => {
    c.when("*").validate(() => deny("any"));
    c.when("TokenReview").validate(() => deny("named"));
  });
  for (const [apiVersion, kind, expected] of [
    ["v1", "ConfigMap", "any"],
    ["coordination.k8s.io/v1", "Lease", ""],
    ["authorization.k8s.io/v1", "SelfSubjectAccessReview", ""],
    ["authentication.k8s.io/v1", "TokenReview", "named"],
  ]) {
    const { message } = await subject.create({ apiVersion, kind, metadata: { name: "a" } });
    assert.equal(message, expected);
  }
});
