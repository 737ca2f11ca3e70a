import assert from "node:assert/strict";
import { test } from "node:test";

import { containers, getOwnerRefFrom, sanitizeResourceName } from "../api/sdk.js";

test("containers gives one list itself, or all three in order", () => {
  const spec = { ephemeralContainers: [{ name: "c" }], containers: [{ name: "a" }] };
  const request = { Raw: { spec: { ...spec, initContainers: [{ name: "b" }] } } };
  assert.deepEqual(containers(request), [{ name: "a" }, { name: "b" }, { name: "c" }]);
  assert.equal(containers(request, "containers"), spec.containers);
  assert.deepEqual(containers({ Raw: {} }, "initContainers"), []);
});

test("an owner reference has only the flags that were given", () => {
  const owner = { apiVersion: "v1", kind: "Pod", metadata: { name: "a", uid: "1" } };
  const plain = { apiVersion: "v1", kind: "Pod", name: "a", uid: "1" };
  assert.deepEqual(getOwnerRefFrom(owner), [plain]);
  assert.deepEqual(getOwnerRefFrom(owner, undefined, false), [{ ...plain, controller: false }]);
});

test("a name is cut before its ends are trimmed", () => {
  assert.equal(sanitizeResourceName("  My_App..v2--x! "), "my-app-v2--x");
  assert.equal(sanitizeResourceName(`_${"a".repeat(70)}`), "a".repeat(62));
  assert.equal(sanitizeResourceName("✓"), "");
});
