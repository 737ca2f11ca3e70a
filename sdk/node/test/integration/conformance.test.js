import assert from "node:assert/strict";
import { test } from "node:test";

import { backend, launch, POSTERN } from "../support/processes.js";

test("it passes every check of `postern conformance`", async (t) => {
  const url = `http://${await backend(t, "complete").address("grpc")}`;
  const { status, lines } = launch(t, POSTERN, [
    "conformance",
    url,
    "--run-handlers",
    "--timeout=2m",
    "-o",
    "json",
  ]);
  assert.equal(await status, 0, lines.join("\n"));
  const checks = lines.map((line) => JSON.parse(line));
  assert.deepEqual(
    checks.filter(({ result }) => result !== "passed"),
    [],
  );
  assert.ok(checks.length >= 27);
});
