import assert from "node:assert/strict";
import { test } from "node:test";

import { z } from "zod";

import { approve, Backend, Capability, CustomKind } from "../../dist/index.js";
import { Harness } from "../../dist/testing/index.js";
import { described } from "../support/objects.js";

const names = { apiVersion: "example.com/v1", kind: "Box", plural: "boxes" };
const parts = z.array(z.object({ size: z.int() })).default([]);
const Box = CustomKind.of({ ...names, spec: z.object({ parts }), status: z.strictObject({}) });
const box = (spec, more) => ({ ...names, metadata: { name: "a", namespace: "n" }, spec, ...more });

test("an object that does not fit fails that binding alone, and names the field", async () => {
  const c = new Capability("c").defines(Box);
  c.when("Box").validate((it) => approve().warn(it.object.spec.parts.length), {
    onError: "ignore",
  });
  c.when("*").validate((it) => approve().warn(it.object.kind));
  c.when(Box).reconcile(({ oldObject }) => assert.equal(oldObject, undefined));
  const harness = await Harness.start(c);
  const unfit = box({ parts: [{ size: "big" }] });
  const fault = /the Box does not fit its type: spec\.parts\[0\]\.size: .*number/;
  const { warnings } = await harness.create(unfit);
  assert.match(warnings[0], fault);
  assert.equal(warnings[1], "Box");
  const status = { conditions: [] };
  assert.deepEqual((await harness.create(box({}, { status }))).warnings, ["0", "Box"]);
  assert.match((await harness.deliver("CREATE", unfit))["c/reconcile-box"].cause, fault);
  assert.deepEqual(await harness.deliver("UPDATE", box({}), { oldObject: unfit }), {
    "c/reconcile-box": { result: "done" },
  });
});

test("what a callback does to a default reaches no other binding or request", async () => {
  const spec = z.object({ parts: z.array(z.object({ size: z.int() })).default([{ size: 1 }]) });
  const c = new Capability("c");
  const grow = ({ object }) => approve().warn(`${object.spec.parts[0].size++}`);
  c.when(CustomKind.of({ ...names, spec })).validate(grow);
  const harness = await Harness.start(c);
  for (const sent of [box({}), box({})]) {
    assert.deepEqual((await harness.create(sent)).warnings, ["1"]);
  }
});

test("a mutation keeps the fields that its type lacks, and adds no default", async () => {
  const c = new Capability("c");
  c.when(Box).mutate((it) => void (it.object.spec.more = 2));
  const { object } = await (await Harness.start(c)).create(box({ unknown: 1 }));
  assert.deepEqual(object.spec, { unknown: 1, more: 2 });
});

test("only defines() brings a definition", () => {
  const definitions = (write) => {
    const c = new Capability("c");
    write(c);
    return described(new Backend("b").add(c)).definitions.map((it) => JSON.parse(it));
  };
  assert.deepEqual(
    definitions((c) => c.when(Box).watch(() => {})),
    [],
  );
  const [only, ...others] = definitions((c) => c.defines(Box, Box.definition));
  assert.deepEqual([only.metadata.name, others], ["boxes.example.com", []]);
  assert.throws(() => definitions((c) => c.defines(new CustomKind(names))), /defines\(\) takes/);
});

test("a mapper runs on the new and the old object, and generation filters updates", async () => {
  const c = new Capability("c");
  c.when(Box)
    .watches("v1/Secret", ({ metadata }) => [{ name: metadata.labels.box }, { name: "all" }])
    .updates("generation")
    .reconcile(() => {}, { name: "boxes" });
  const harness = await Harness.start(c);
  const secret = (box) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "s", namespace: "n", labels: { box } },
  });
  const results = await harness.deliver("UPDATE", secret("new"), { oldObject: secret("old") });
  assert.deepEqual(
    results["c/boxes-watches-secret"].enqueued,
    ["new", "all", "old"].map((name) => ({ binding: "c/boxes", namespace: "n", name })),
  );
  const at = (generation) => box({}, { metadata: { name: "a", generation } });
  assert.deepEqual(await harness.deliver("UPDATE", at(1), { oldObject: at(1) }), {});
  assert.ok((await harness.deliver("UPDATE", at(2), { oldObject: at(1) }))["c/boxes"]);
});
