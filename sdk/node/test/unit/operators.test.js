import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as tick } from "node:timers/promises";

import { Store, StoreLink } from "../../dist/core/index.js";
import { Contents } from "../../dist/core/store/contents.js";
import { againAfter, approve, Capability } from "../../dist/index.js";
import { Harness } from "../../dist/testing/index.js";
import { memoryStore } from "../../dist/testing/memory.js";
import { pod } from "../support/objects.js";

test("deliveries, schedules, reads and the client", async () => {
  const c = new Capability("c", { store: true }).reads("Pod");
  c.when("Pod")
    .watch(({ store, operation }) => void store.set("last", operation))
    .reconcile(async (it) => againAfter((await it.readAll("v1/Pod", { namespace: "shop" })).length))
    .finalize((it) => it.read("Secret", { name: "a" }));
  c.schedule({ name: "tick", cron: "*/5 3 * * MON" }, async (it) =>
    it.store.set(await it.client(), `${it.number}`),
  );
  c.onReady(({ store }) => store.set("ready", "yes"));
  const harness = await Harness.start(c, { client: () => "mock" });
  for (const metadata of [{}, { name: "db" }, { namespace: "other" }])
    await harness.insert(pod(metadata));

  const done = { result: "done" };
  assert.deepEqual(await harness.deliver("CREATE", pod()), {
    "c/watch-pod": done,
    "c/reconcile-pod": { ...done, againAfterMs: 2 },
  });
  assert.deepEqual(await harness.deliver("DELETE", pod()), { "c/watch-pod": done });
  assert.match(
    (await harness.finalize(pod()))["c/finalize-pod"].cause,
    /call reads\(\) with Secret/,
  );
  assert.deepEqual(
    [await harness.runSchedule("c/tick"), await harness.runSchedule("c/tick")],
    [done, done],
  );
  assert.deepEqual(Object.fromEntries(await harness.store("c").list()), {
    last: "DELETE",
    mock: "2",
    ready: "yes",
  });
});

test("a dry run writes nothing, and an undeclared store says so", async () => {
  const write = (c) => (
    c.when("Pod").validate(async (it) => approve().warn(await it.store.increment("n"))),
    c
  );
  const harness = await Harness.start(write(new Capability("c", { store: true })));
  const sums = [];
  for (const dryRun of [false, true, false])
    sums.push(...(await harness.create(pod(), { dryRun })).warnings);
  assert.deepEqual(sums, ["1", "2", "2"]);
  const storeless = await Harness.start(write(new Capability("c")));
  assert.match((await storeless.create(pod())).message, /\{ store: true \}/);
});

test("writes that nobody awaits keep their order, however slow the earlier ones", async () => {
  const memory = memoryStore();
  let slowness = 20;
  const slow = (name) => async (request) => {
    for (let turns = (slowness -= 2); turns > 0; turns -= 1) await tick();
    return memory[name](request);
  };
  const transport = {
    ...memory,
    set: slow("set"),
    clear: slow("clear"),
    increment: slow("increment"),
  };
  const store = new Store(new StoreLink("c", transport, () => {}));
  const changes = [];
  await store.copy.synced;
  store.subscribe(({ key, value }) => changes.push(`${key}=${value}`));
  store.set("a", "A");
  store.set("a", "B");
  store.clear();
  store.set("a", "5");
  store.increment("a");
  store.set("a", "A");
  await store.writesEnded();
  assert.deepEqual(changes, ["a=A", "a=B", "a=undefined", "a=5", "a=6", "a=A"]);
});

test("a local copy never goes back, unless the store itself did", () => {
  const contents = new Contents();
  const entry = (key, value, version) => ({ key, value, version });
  const state = () => ["a", "b"].map((key) => contents.get(key));
  contents.put(entry("a", "own", 5));
  contents.replace([entry("a", "old", 1), entry("b", "old", 2)], 3);
  contents.put(entry("b", undefined, 6));
  contents.advance([entry("b", "late", 4)], 4);
  assert.deepEqual(state(), ["own", undefined]);
  contents.clearUpTo(9);
  contents.advance([entry("a", "cleared", 8)], 8);
  assert.deepEqual([state(), contents.keys()], [[undefined, undefined], []]);
  contents.replace([entry("b", "restored", 1)], 2);
  assert.deepEqual(state(), [undefined, "restored"]);
});
