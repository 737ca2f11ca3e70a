import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { a, Capability } from "../api/index.js";
import { configMap, hosted, verdicts } from "./harness.js";

const turn = () => new Promise(setImmediate);

describe("Watch", () => {
  test("gets the object, its phase and a logger with the alias", async () => {
    const seen = [];
    const module = hosted((it) =>
      it
        .When(a.ConfigMap)
        .IsCreatedOrUpdated()
        .WithNameRegex(/^(?!skip)/)
        .Watch((object, phase, log) =>
          seen.push([object.metadata.name, phase, log.bindings().alias]),
        ),
    );
    const handled = [
      await module.deliver("UPDATE", configMap()),
      await module.deliver("CREATE", configMap({ name: "skip" })),
    ];
    assert.deepEqual(verdicts(handled), ["done", "skip"]);
    assert.deepEqual(seen, [["a", "MODIFIED", "no alias provided"]]);
  });

  test("sees an object that gains its label as created, and one that loses it as deleted", async () => {
    const seen = [];
    let failures = 1;
    const note = (object, phase) => {
      if (failures-- > 0) throw new Error("once");
      seen.push(`${phase} ${object.metadata.labels.on}`);
    };
    const module = hosted((it) => {
      it.When(a.ConfigMap).IsCreated().WithLabel("on").Watch(note);
      it.When(a.ConfigMap).IsDeleted().WithLabel("on").Reconcile(note);
    });
    assert.deepEqual(module.bindings[0].filter.labels, {});
    for (const labels of [{}, { on: "1" }, { on: "1" }, { on: "2" }, {}, {}, { on: "3" }]) {
      for (const binding of module.bindings) {
        await module.deliver("UPDATE", configMap({ uid: "1", labels }), binding);
      }
    }
    assert.deepEqual(seen, ["ADDED 1", "DELETED 2", "ADDED 3"]);
  });
});

describe("Reconcile", () => {
  const inTwoCapabilities = (strategy, action) =>
    hosted(
      (main) => {
        const other = new Capability({ name: "other" });
        for (const it of [main, other]) it.When(a.ConfigMap).IsCreated().Reconcile(action);
        return [other];
      },
      { env: { PEPR_RECONCILE_STRATEGY: strategy } },
    );

  for (const [strategy, queue, most] of [
    ["global", "QUEUE_GLOBAL", 1],
    ["kind", "QUEUE_KIND", 1],
    ["kindNs", "QUEUE_KIND_AND_NAMESPACE", 2],
    ["unknown", "QUEUE_OBJECT", 3],
  ]) {
    test(`under the strategy ${strategy} runs ${most} at once, across capabilities`, async () => {
      const counts = [];
      let running = 0;
      const { bindings, deliver } = inTwoCapabilities(strategy, async () => {
        counts.push((running += 1));
        await turn();
        running -= 1;
      });
      const objects = [{}, { name: "b" }, { namespace: "m" }].map((it) => configMap(it));
      await Promise.all(objects.flatMap((it) => bindings.map((to) => deliver("CREATE", it, to))));
      assert.deepEqual([bindings[0].queue, counts.length, Math.max(...counts)], [queue, 6, most]);
    });
  }

  test("one that hangs holds its queue only until its deadline", async () => {
    let calls = 0;
    const { bindings, deliver } = inTwoCapabilities(
      "global",
      () => calls++ || new Promise(Boolean),
    );
    const hanging = deliver("CREATE", configMap(), bindings[0], { deadline: Date.now() + 20 });
    const next = deliver("CREATE", configMap(), bindings[1]);
    assert.deepEqual(verdicts([await hanging, await next]), ["failure", "done"]);
  });
});

test("Finalize keeps the finalizer when it returns false or throws", async () => {
  const after = (action) => {
    const { engine, bindings } = hosted((it) =>
      it.When(a.ConfigMap).IsDeleted().Watch(assert.fail).Finalize(action),
    );
    assert.equal(bindings[2].finalizer, "pepr.dev/finalizer");
    return engine.finalize({ binding: bindings[2], object: JSON.stringify(configMap()) });
  };
  assert.deepEqual(await after(() => undefined), { done: {} });
  assert.ok((await after(async () => false)).done.againAfterMillis > 0);
  assert.deepEqual(await after(() => assert.fail("not yet")), { failure: { cause: "not yet" } });
});

describe("OnSchedule", () => {
  const tick = { name: "tick", every: 2, unit: "minutes", run: assert.fail };

  test("first runs one interval after its start, and as often as it says", async () => {
    let runs = 0;
    const schedule = { ...tick, startTime: new Date(0), completions: 2, run: () => runs++ };
    const { engine } = hosted((it) => it.OnSchedule(schedule));
    const [described] = engine.description.capabilities[0].schedules;
    assert.deepEqual(
      [described.everySeconds, described.startTime],
      [120, "1970-01-01T00:00:00.000Z"],
    );
    const counts = [];
    for (let number = 1; number <= described.completions; number += 1) {
      await engine.run({ schedule: "main/tick", due: "", number });
      counts.push(runs);
    }
    assert.deepEqual(counts, [0, 1, 2]);
  });

  test("one that can never run is left out, with a warning", () => {
    for (const fault of [
      { completions: 0 },
      { unit: "days" },
      { every: 0 },
      { startTime: "soon" },
    ]) {
      const { engine, warnings } = hosted((it) => it.OnSchedule({ ...tick, ...fault }));
      assert.deepEqual(engine.description.capabilities[0].schedules, []);
      assert.match(warnings[0], /main\/tick never runs/);
    }
  });
});
