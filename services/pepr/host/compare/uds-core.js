// Compares the admission policies of defenseunicorns/uds-core under Pepr and under Postern.

import { setTimeout as sleep } from "node:timers/promises";

import { Lab } from "./lab.js";
import { Peers, requestFor } from "./peers.js";
import { CASES, placed } from "./uds-core-cases.js";

const [checkout, bundle] = process.argv.slice(2);
const apiVersion = "uds.dev/v1alpha1";
/** The name of an object that is exempt from a policy. */
const spared = (policy) => `spared-${policy.toLowerCase()}`;

await Lab.run(async (lab) => {
  furnish(lab);
  const peers = await Peers.start(lab, checkout, bundle);
  await exemptionsLoaded(peers);

  const counts = { passing: 0, breaking: 0, amiss: 0 };
  const amiss = (policy, claim, object) => {
    counts.amiss += 1;
    console.log(`${policy}: under Pepr this does not ${claim} it: ${JSON.stringify(object)}`);
  };
  for (const [policy, [passing, breaking]] of Object.entries(CASES)) {
    const judge = (object, name) => admit(peers, policy, placed(object, name, "shop"));
    for (const object of passing) {
      if (!(await judge(object, "plain")).mutated.allowed) amiss(policy, "pass", object);
    }
    for (const object of breaking) {
      // Other policies may deny it too. It breaks this one if an exemption takes a denial away.
      const [plain, exempt] = [await judge(object, "plain"), await judge(object, spared(policy))];
      const said = ({ unmutated }) => unmutated.message?.length ?? 0;
      if (said(exempt) >= said(plain)) amiss(policy, "break", object);
    }
    counts.passing += passing.length;
    counts.breaking += breaking.length;
    console.log(`${policy}: ${passing.length} pass it, ${breaking.length} break it`);
  }
  const policies = Object.keys(CASES).length;
  console.log(`${policies} policies: ${counts.passing} objects pass, ${counts.breaking} break one`);
  console.log(`${counts.amiss} objects do not test what they should`);
  console.log(peers.summary);
  return peers.differences + counts.amiss === 0;
});

/** Compares each phase of a CREATE and an UPDATE. Gives Pepr's verdicts before and after mutation. */
async function admit(peers, policy, given) {
  const unmutated = await peers.compare(policy, "validate", requestFor("CREATE", given));
  const { object = given } = await peers.compare(policy, "mutate", requestFor("CREATE", given));
  const mutated = await peers.compare(policy, "validate", requestFor("CREATE", object));
  const debugging = object.spec.ephemeralContainers && { subResource: "ephemeralcontainers" };
  for (const phase of ["mutate", "validate"]) {
    await peers.compare(policy, phase, requestFor("UPDATE", object, debugging));
  }
  return { unmutated, mutated };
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
    matcher: { namespace: "shop", name: `^${spared(policy)}$` },
  }));
  const spec = {
    expose: { domain: "example.com" },
    policy: { allowAllNsExemptions: false },
    caBundle: {},
  };
  lab.apply(
    { apiVersion, kind: "ClusterConfig", metadata: { name: "uds-cluster-config" }, spec },
    { apiVersion, kind: "Exemption", metadata: { name: "all", namespace }, spec: { exemptions } },
  );
}

/** The module finds its exemptions by a watch of its own. */
async function exemptionsLoaded(peers) {
  const [, [nodePort]] = CASES.DisallowNodePortServices;
  const request = requestFor(
    "CREATE",
    placed(nodePort, spared("DisallowNodePortServices"), "shop"),
  );
  for (let tries = 0; tries < 300; tries += 1) {
    if ((await peers.ask("validate", request)).every((it) => it.allowed)) return;
    await sleep(200);
  }
  throw new Error("the module has not loaded its exemptions");
}
