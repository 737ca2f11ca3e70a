// Compares Pepr and Postern on the module in wide/, with random reviews from a fixed seed.

import { cpSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { buildSync } from "esbuild";

import { Lab } from "./lab.js";
import { Peers, requestFor } from "./peers.js";

const [nodeModules] = process.argv.slice(2);
const OBJECTS = 300;
const sandbox = { alwaysIgnore: { namespaces: ["sandbox"] } };
const VARIANTS = [
  [{ onError: "reject", ...sandbox, admission: { alwaysIgnore: { namespaces: ["other"] } } }, {}],
  [{ onError: "audit", alwaysIgnore: { namespaces: [] }, admission: sandbox }, { HOOKS: "on" }],
  [{ onError: "ignore", watch: sandbox }, { PEPR_ADDITIONAL_IGNORED_NAMESPACES: "team-c, other" }],
];
const KINDS = [
  ...["ConfigMap", "Secret", "Pod", "Namespace"].map((kind) => ["v1", kind]),
  ["rbac.authorization.k8s.io/v1", "ClusterRole"],
  ["example.com/v1", "Gadget"],
  ["example.com/v1", "Gizmo"],
  ["example.com/v2", "Gizmo"],
];
const PLACES = ["team-a", "team-b", "team-c", "other", "sandbox"];
const EDITS = "merge shift cut drop unlabel loose replace wipe data binary images facts slow fail";
const JUDGEMENTS = "deny facts plain taint fail nothing none none none none";

let seed = 1;
const pick = (choices) => choices[(seed = (seed * 48271) % 2147483647) % choices.length];
const some = (words) => [0, 1, 2].map(() => pick(words.split(" "))).join();

await Lab.run(async (lab) => {
  let differences = 0;
  for (const [config, env] of VARIANTS) {
    const folder = join(lab.folder, config.onError);
    const peers = await Peers.start(lab, folder, build(folder, config), {
      LOG_LEVEL: "warn",
      ...env,
    });
    for (let count = 0; count < OBJECTS; count += 1) {
      const request = randomRequest();
      // Pepr's hooks would see this one, but its webhook's selector keeps it from being sent.
      if (env.HOOKS && request.namespace === "sandbox") continue;
      for (const phase of ["mutate", "validate"]) await peers.compare(count, phase, request);
    }
    peers.stop();
    console.log(`onError ${config.onError}, ${peers.summary}`);
    differences += peers.differences;
  }
  return differences === 0;
});

function build(folder, config) {
  cpSync(new URL("wide", import.meta.url), folder, { recursive: true });
  symlinkSync(nodeModules, join(folder, "node_modules"));
  const packageJson = { description: "", pepr: { uuid: "wide", ...config } };
  writeFileSync(join(folder, "package.json"), JSON.stringify(packageJson));
  const outfile = join(folder, "dist", "module.js");
  const options = { bundle: true, keepNames: true, platform: "node", external: ["pepr"] };
  buildSync({ entryPoints: [join(folder, "pepr.ts")], outfile, ...options });
  return outfile;
}

function randomRequest() {
  const [apiVersion, kind] = pick(KINDS);
  const operation = pick(["CREATE", "UPDATE", "DELETE"]);
  const name = pick(["web-1", "db-22", "db-1234", "é:x", ...PLACES, undefined]);
  const metadata = {
    name: name ?? (operation === "CREATE" && kind !== "Namespace" ? undefined : "named"),
    namespace: ["Namespace", "ClusterRole"].includes(kind) ? undefined : pick(PLACES),
    labels: pick([
      undefined,
      { tier: "gold", zone: "" },
      { tier: "gold" },
      { tier: "x", zone: "a" },
    ]),
    annotations: { edits: some(EDITS), judgements: some(JUDGEMENTS), note: pick(["on", "off"]) },
    finalizers: pick([undefined, ["example.com/hold"], ["pepr.dev/finalizer"]]),
    deletionTimestamp:
      operation === "CREATE" ? undefined : pick([undefined, "2026-01-01T00:00:00Z"]),
  };
  const spec = { list: [1, { a: [2] }, "3"], containers: [{ name: "app", image: "Shop/App:1" }] };
  const data = pick([undefined, { plain: "YQpi", empty: "", binary: "AP/+gAE=", bom: "77u/YQ==" }]);
  const object = JSON.parse(JSON.stringify({ apiVersion, kind, metadata, spec, data }));
  const debugging = kind === "Pod" && operation === "UPDATE" && pick([true, false]);
  const subResource = debugging ? "ephemeralcontainers" : undefined;
  return requestFor(operation, object, { subResource, dryRun: pick([true, false]) });
}
