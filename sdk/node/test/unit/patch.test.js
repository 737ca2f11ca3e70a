import assert from "node:assert/strict";
import { test } from "node:test";

import { Draft } from "../../dist/core/index.js";
import { parseExact, stringifyExact } from "../../dist/core/json/exact.js";
import { apply } from "../../dist/testing/pipeline.js";

/** The text of the object after the patch that `edit` causes. */
function patched(text, edit) {
  const draft = Draft.parse(text);
  const object = draft.copy();
  const result = parseExact(text);
  const patch = draft.change(edit(object) ?? object)?.jsonPatch ?? "[]";
  for (const operation of parseExact(patch)) apply(result, operation);
  return stringifyExact(result);
}

// The first two round to the same number.
const [EVEN, ODD, MOST] = ["9007199254740992", "9007199254740993", "-9223372036854775807"];

test("integers past 2^53 keep their digits wherever they are moved", () => {
  const [a, b] = [`{"name":"a","n":${EVEN}}`, `{"name":"b","n":${ODD}}`];
  const text = `{"list":[${a},${b},${MOST}],"text":"x:${ODD}\\""}`;
  const rest = `"text":"x:${ODD}\\""`;
  const recopied = (it) => JSON.parse(JSON.stringify(it));
  for (const [edit, expected] of [
    [() => {}, text],
    [recopied, text],
    [(it) => void it.list.reverse(), `{"list":[${MOST},${b},${a}],${rest}}`],
    [(it) => (it.list.shift(), recopied(it)), `{"list":[${b},${MOST}],${rest}}`],
    [
      (it) => void (it.list = [{ ...it.list[0], x: 1 }]),
      `{"list":[{"name":"a","n":${EVEN},"x":1}],${rest}}`,
    ],
    [(it) => ({ list: [], moved: it.list[0] }), `{"list":[],"moved":${a}}`],
    [
      (it) => ({ copied: it.list[2], own: 2n ** 53n + 3n }),
      `{"copied":${MOST},"own":9007199254740995}`,
    ],
  ]) {
    assert.equal(patched(text, edit), expected);
  }
  const twins = `{"list":[{"n":${EVEN}},{"n":${ODD}}]}`;
  assert.equal(
    patched(twins, (it) => void it.list.shift()),
    `{"list":[{"n":${ODD}}]}`,
  );
});

test("a patch names only what changed, with its keys escaped", () => {
  const draft = Draft.parse('{"__proto__":{"a":1},"a/~b":1,"list":[1,2],"gone":1,"kept":null}');
  const object = draft.copy();
  Object.assign(object, { "a/~b": 2, gone: undefined, constructor: new Date(0) });
  Object.getOwnPropertyDescriptor(object, "__proto__").value.a = 2;
  object.list.unshift(0);
  assert.deepEqual(JSON.parse(draft.change(object).jsonPatch), [
    { op: "remove", path: "/gone" },
    { op: "replace", path: "/__proto__/a", value: 2 },
    { op: "replace", path: "/a~1~0b", value: 2 },
    { op: "add", path: "/list/0", value: 0 },
    { op: "add", path: "/constructor", value: "1970-01-01T00:00:00.000Z" },
  ]);
});

test("what is not JSON is an error", () => {
  const loop = {};
  loop.loop = loop;
  for (const value of [NaN, new Map(), Promise.resolve(), loop]) {
    assert.throws(() => Draft.parse("{}").change({ value }), /the object holds/);
  }
  assert.throws(() => Draft.parse("{}").change(null), /not an object/);
});

test("any object can be patched into any other", () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const some = (make) => Array.from({ length: below(5) }, make);
  const keys = ["a", "", "__proto__", "~1", "/", "0", "toString"];
  const object = (depth) =>
    Object.fromEntries(some(() => [keys[below(keys.length)], value(depth - 1)]));
  const value = (depth) =>
    [() => below(2), () => null, () => some(() => value(depth - 1)), () => object(depth)][
      below(depth > 0 ? 4 : 2)
    ]();
  for (let round = 0; round < 2000; round += 1) {
    const [before, after] = [object(4), object(4)];
    assert.deepEqual(JSON.parse(patched(JSON.stringify(before), () => after)), after);
  }
});
