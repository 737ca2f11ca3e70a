import assert from "node:assert/strict";
import { describe, test } from "node:test";

import * as pepr from "../api/index.js";
import { stores, surround } from "../runtime/seam.js";

const { a, Capability, metricsCollector, PeprModule } = pepr;
const turn = () => new Promise(setImmediate);

const news = [];
let module;
surround({
  registered: (it) => (module = it),
  started: () => news.push("started"),
  opened: () => undefined,
  write: ({ key, value }) => news.push([key, value]),
});

test("the exports are those of Pepr 1.1", () => {
  const names = `Capability K8s Log PeprModule PeprMutateRequest PeprUtils PeprValidateRequest R
    RegisterKind a fetch fetchStatus kind metricsCollector sdk`;
  assert.deepEqual(Object.keys(pepr).sort(), names.split(/\s+/));
});

test("PeprModule names what is wrong with its arguments", () => {
  assert.throws(() => new PeprModule({}), /no "pepr" block/);
  assert.throws(() => new PeprModule({ pepr: { onError: "Fail" } }), /"Fail": use reject/);
  assert.throws(() => new PeprModule({ pepr: {} }, [undefined]), /entry 1 .* is undefined/);
});

test("a module waits for start(), and an unread store is empty only until it serves", async () => {
  const late = new Capability({ name: "late" });
  const { start } = new PeprModule({ pepr: { uuid: "u" } }, [late], { deferStart: true });
  late
    .When(a.Pod)
    .IsCreated()
    .Alias("read")
    .Watch(() => late.Store.getItem("key"));
  assert.equal(late.Store.getItem("key"), null);
  await turn();
  assert.deepEqual(news, []);
  start();
  await turn();
  assert.deepEqual(news.splice(0), ["started"]);
  const call = { binding: { id: "late/watch-read" }, operation: "OPERATION_CREATE", object: "{}" };
  assert.match((await module.engine({}).handle(call)).failure.cause, /cannot be read yet/);
});

test("a module's metrics have Pepr's prefix", async () => {
  metricsCollector.addCounter("seen", "Seen");
  metricsCollector.addCounter("seen", "Again");
  metricsCollector.addGauge("level", "Level", ["tank"]);
  metricsCollector.incCounter("seen");
  metricsCollector.incCounter("unknown");
  metricsCollector.incGauge("level", { tank: "a" }, 5);
  assert.match(await metricsCollector.getMetrics(), /^pepr_seen 1$[^]*^pepr_level\{tank="a"\} 5$/m);
});

describe("Store", () => {
  function opened(name, before = () => undefined) {
    const capability = new Capability({ name });
    before(capability.Store);
    capability.Store.onReady(() => undefined);
    const host = stores.get(name);
    host.receive({ changes: Object.entries({ a: "1", empty: "" }) });
    news.length = 0;
    return { ...capability, host };
  }

  test("an empty value reads as null, and listeners see keys as Pepr lists them", () => {
    const seen = [];
    const { Store } = opened("listed", (it) => it.onReady((contents) => seen.push(contents)));
    assert.deepEqual(["a", "empty", "toString"].map(Store.getItem), ["1", null, null]);
    assert.deepEqual(seen, [{ "v2-a": "1", "v2-empty": "" }]);
  });

  test("writes keep their order, and the AndWait calls wait for theirs", async () => {
    const { Store, host } = opened("ordered");
    const answers = [];
    for (const value of ["A", "B", "A"]) Store.setItem("k", value);
    Store.removeItemAndWait("a").then((it) => answers.push(it));
    const refused = Store.setItemAndWait("n", 5);
    assert.deepEqual(news.join(" "), "k,A k,B k,A a, n,5");
    await turn();
    assert.deepEqual(answers, []);
    host.receive({ ended: [null, null, null, null, "it is full"] });
    await assert.rejects(refused, /it is full/);
    assert.deepEqual(answers, ["ok"]);
  });

  test("a subscriber hears of each difference until it leaves", () => {
    const { Store, host } = opened("followed");
    const seen = [];
    const leave = Store.subscribe((contents) => seen.push(contents["v2-a"]));
    for (const value of ["2", "2", null]) host.receive({ changes: [["a", value]] });
    leave();
    host.receive({ changes: [["a", "3"]] });
    assert.deepEqual(seen, ["2", undefined]);
  });

  test("clear leaves ScheduleStore alone", () => {
    const { Store, ScheduleStore } = opened("cleared");
    ScheduleStore.setItem("a", "kept");
    Store.clear();
    assert.deepEqual([Store.getItem("a"), ScheduleStore.getItem("a")], [null, "kept"]);
  });
});
