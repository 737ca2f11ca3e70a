import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setImmediate as tick } from "node:timers/promises";
import { inspect } from "node:util";

import { copy, lazyCopy } from "../../dist/core/index.js";
import { mayRound } from "../../dist/core/json/exact.js";
import { readReview } from "../../dist/core/review.js";
import { approve, Capability } from "../../dist/index.js";
import { Mailbox } from "../../dist/process/mailbox.js";
import { Harness } from "../../dist/testing/index.js";

const text = readFileSync(new URL("../../../../benches/workload/pod-large.json", import.meta.url));
const large = () => JSON.parse(text).request.object;

function ruin(value) {
  for (const key of Reflect.ownKeys(value)) {
    if (typeof value[key] === "object" && value[key] !== null) ruin(value[key]);
    if (key !== "length") Reflect.set(value, key, "ruined");
  }
}

test("what one validation does to its objects reaches no other, then or later", async () => {
  const c = new Capability("c");
  const check = ({ object, oldObject, raw }) => {
    assert.deepEqual([object, oldObject, raw.object], [large(), large(), large()]);
    return approve();
  };
  const spoil = (it) => (ruin([it.object, it.oldObject, it.raw, it.user]), approve());
  c.when("Pod")
    .validate(async (it) => (it.object, await tick(), await tick(), check(it)))
    .validate(spoil)
    .validate(async (it) => (await tick(), spoil(it)))
    .validate(check);
  assert.equal((await (await Harness.start(c)).update(large(), large())).message, "");
});

test("a copy is plain JSON to whatever reads it", () => {
  const { draft } = readReview({ review: text }, true);
  const shown = (it) => inspect(it, { depth: 20 });
  assert.deepEqual(structuredClone(draft.copy()), large());
  assert.equal(JSON.stringify(draft.copy()), JSON.stringify(large()));
  assert.equal(shown(draft.copy()), shown(large()));
  const spec = Object.freeze(draft.copy().spec);
  assert.equal(spec.containers, spec.containers);
  assert.throws(() => (spec.containers = []), TypeError);
});

test("a copy works behind a Proxy, and what is derived from it does not write to it", () => {
  const { draft } = readReview({ review: text }, true);
  const wrap = (it) =>
    typeof it === "object" && it ? new Proxy(it, { get: (...at) => wrap(Reflect.get(...at)) }) : it;
  assert.equal(JSON.stringify(wrap(draft.copy())), JSON.stringify(large()));
  const { spec } = draft.copy();
  const twin = Object.create(Object.prototype, Object.getOwnPropertyDescriptors(spec));
  for (const derived of [twin, Object.create(spec)]) {
    derived.containers = [];
    assert.deepEqual([derived.containers, spec.containers], [[], large().spec.containers]);
  }
  Object.seal(spec).containers = 1;
  assert.equal(spec.containers, 1);
});

test("code that runs while the patch is made cannot reach the original", () => {
  const { draft } = readReview({ review: text }, true);
  for (const lurk of [
    (read) => ({ toJSON: read }),
    (read) => Object.defineProperty({}, "a", { get: read, enumerable: true }),
  ]) {
    const object = draft.copy();
    object.extra = lurk(() => object.spec.containers.pop().name);
    draft.change(object);
    assert.deepEqual(draft.copy(), large());
  }
});

test("a patch holds the changes to parts that were put off, and no more", () => {
  const patchOf = (edit) => {
    const { draft } = readReview({ review: text }, true);
    const object = draft.copy();
    edit(object);
    return JSON.parse(draft.change(object)?.jsonPatch ?? "[]").map((it) => [it.path, it.value]);
  };
  const { managedFields } = large().metadata;
  for (const [edit, expected] of [
    [(it) => JSON.stringify(it), []],
    [(it) => (it.spec.containers[9].env[9].name = "A"), [["/spec/containers/9/env/9/name", "A"]]],
    [(it) => (it.spec.containers = 1), [["/spec/containers", 1]]],
    [(it) => delete it.metadata.managedFields, [["/metadata/managedFields", undefined]]],
    [(it) => (it.metadata.managedFields[0].time = ""), [["/metadata/managedFields/0/time", ""]]],
    [(it) => (it.moved = it.metadata), [["/moved", { ...large().metadata, managedFields }]]],
  ]) {
    assert.deepEqual(patchOf(edit), expected);
  }
});

test("text that looks like managedFields never changes what is read", () => {
  let seed = 1;
  const pick = (...all) => all[(seed = (seed * 48271) % 2147483647) % all.length];
  const word = () => pick("a", "]", "[", '"]', "\\", '"managedFields":[', '"oldObject":{', "}]}");
  const list = () => pick([], [{ [word()]: word() }], [[], word()], [{ a: {} }], word());
  const fields = () => ({ [pick("managedFields", "managedFields", 'x"managedFields')]: list() });
  const object = () => pick(null, { a: fields(), metadata: fields() }, { metadata: fields() });
  for (let round = 0; round < 3000; round += 1) {
    const request = { name: word(), object: object(), oldObject: object(), options: object() };
    const read = readReview({ review: JSON.stringify({ request }) }, false).request;
    assert.deepEqual([lazyCopy(read), copy(read)], [request, request]);
  }
});

test("a long integer is found wherever it stands", () => {
  for (let before = 0; before < 40; before += 1) {
    const list = (last) => `[${"1,".repeat(before >> 1)}${" ".repeat(before & 1)}${last}]`;
    assert.deepEqual(["9007199254740993", "900719925474099"].map(list).map(mayRound), [
      true,
      false,
    ]);
  }
});

test("the mailbox keeps outcomes whole, and refuses what it has no room for", () => {
  const writer = new Mailbox();
  const reader = new Mailbox(writer.memory);
  for (const letter of ["a", "é", "😀"]) {
    const [put, taken] = [[], []];
    for (let id = 0; id < 2000; id += 1) {
      const outcome = id % 2 ? { allow: {} } : { deny: { messages: [letter.repeat(id % 601)] } };
      if (writer.put(id, 1, outcome)) put.push([id, 1, outcome]);
    }
    reader.takeAll((...all) => taken.push(all));
    assert.deepEqual([taken, put.length], [put, 1023]);
  }
});
