// Compares the admission policies of defenseunicorns/uds-core under Pepr and under Postern.

import { setTimeout as sleep } from "node:timers/promises";

import { Lab } from "./lab.js";
import { Peers, requestFor } from "./peers.js";
import { CASES, placed } from "./uds-core-cases.js";

const [checkout, bundle] = process.argv.slice(2);
const apiVersion = "uds.dev/v1alpha1";

await Lab.run(async (lab) => {
  furnish(lab);
  const peers = await Peers.start(lab, checkout, bundle);
  await exemptionsLoaded(peers);

  let [objects, surprises] = [0, 0];
  for (const [policy, [passing, breaking]] of Object.entries(CASES)) {
    const cases = [
      ...passing.map((it) => [placed(it, "plain", "shop"), true]),
      ...breaking.map((it) => [placed(it, "plain", "shop"), false]),
      ...breaking.map((it) => [placed(it, `spared-${policy.toLowerCase()}`, "shop")]),
    ];
    for (const [object, passes] of cases) {
      const allowed = await admit(peers, policy, object);
      if (passes === undefined || allowed === passes) continue;
      surprises += 1;
      console.log(`${policy}: Pepr ${allowed ? "allows" : "denies"} ${JSON.stringify(object)}`);
    }
    objects += cases.length;
    console.log(`${policy}: ${passing.length} pass; ${breaking.length} break it, also when exempt`);
  }
  const policies = Object.keys(CASES).length;
  console.log(`${policies} policies, ${objects} objects, ${peers.compared} reviews`);
  console.log(`${peers.differences} differ; ${surprises} objects do not test what they should`);
  return peers.differences + surprises === 0;
});

/** Compares each phase, and validation without the mutations too. Gives Pepr's verdict. */
async function admit(peers, policy, object) {
  const unmutated = await peers.compare(policy, "validate", requestFor("CREATE", object));
  const mutated = await peers.compare(policy, "mutate", requestFor("CREATE", object));
  const verdict = await peers.compare(policy, "validate", requestFor("CREATE", mutated.object));
  const debugging = object.spec.ephemeralContainers && { subResource: "ephemeralcontainers" };
  for (const phase of ["mutate", "validate"]) {
    await peers.compare(policy, phase, requestFor("UPDATE", mutated.object, debugging));
  }
  const isMended = policy === "DropAllCapabilities" && unmutated.message?.includes("DROP");
  return verdict.allowed && !isMended;
}

/** What the module reads as it starts, and an exemption from each policy. */
function furnish(lab) {
  lab.define("uds.dev", "v1alpha1", "ClusterConfig", "Cluster", "clusterconfig");
  lab.define("uds.dev", "v1alpha1", "Exemption");
  lab.define("uds.dev", "v1alpha1", "Package");
  const namespace = "uds-policy-exemptions";
  lab.kubectl(["create", "namespace", namespace]);
  lab.kubectl(["create", "secret", "generic", "uds-operator-config", "--namespace=pepr-system"]);
  const exemptions = Object.keys(CASES).map((policy) => ({
    policies: [policy],
    matcher: { namespace: "shop", name: `^spared-${policy.toLowerCase()}$` },
  }));
  const spec = { expose: { domain: "example.com" }, policy: { allowAllNsExemptions: false }, caBundle: {} };
  lab.apply(
    { apiVersion, kind: "ClusterConfig", metadata: { name: "uds-cluster-config" }, spec },
    { apiVersion, kind: "Exemption", metadata: { name: "all", namespace }, spec: { exemptions } },
  );
}

/** The module finds its exemptions by a watch of its own. */
async function exemptionsLoaded(peers) {
  const [, [nodePort]] = CASES.DisallowNodePortServices;
  const request = requestFor("CREATE", placed(nodePort, "spared-disallownodeportservices", "shop"));
  for (let tries = 0; tries < 300; tries += 1) {
    if ((await peers.ask("validate", request)).every((it) => it.allowed)) return;
    await sleep(200);
  }
  throw new Error("the module has not loaded its exemptions");
}
