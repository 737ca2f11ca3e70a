// Loads every module of a checkout of defenseunicorns/pepr-excellent-examples.

import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";

import { Lab } from "./lab.js";
import { POSTERN } from "./peers.js";

const [checkout] = process.argv.slice(2);
/** Of a kind that no example binds, so that none of their callbacks runs. */
const manifest = { apiVersion: "v1", kind: "LimitRange", metadata: { name: "a", namespace: "a" } };

await Lab.run((lab) => {
  const modules = readdirSync(checkout).filter((it) => existsSync(join(checkout, it, "pepr.ts")));
  const loaded = modules.filter((name) => {
    const { status, stderr, error } = spawnSync(
      POSTERN,
      ["eval", "-p", join(checkout, name), "-"],
      {
        input: JSON.stringify(manifest),
        env: { ...process.env, KUBECONFIG: lab.kubeconfig, LOG_LEVEL: "warn" },
        encoding: "utf8",
      },
    );
    console.log(`${status === 0 ? "loads" : "FAILS"}  ${name}`);
    process.stdout.write((stderr ?? `${error}\n`).replace(/^(?=.)/gm, "       "));
    return status === 0;
  });
  console.log(`${loaded.length} of ${modules.length} modules load`);
  return modules.length > 0 && loaded.length === modules.length;
});
