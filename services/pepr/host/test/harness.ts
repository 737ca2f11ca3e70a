// Runs capabilities on the real engine. It selects every binding, as if Postern's filters all matched.

import { Engine } from "../api/core.js";
import { readConfig } from "../api/hosting/config.js";
import { Translation } from "../api/hosting/translation.js";
import { Capability } from "../api/index.js";
import { patched } from "./patched.js";

export function hosted(bind, { pepr = {}, env = {}, hooks = {}, namespaces = [] } = {}) {
  const capability = new Capability({ name: "main", namespaces });
  const others = bind(capability);
  const capabilities = Array.isArray(others) ? [capability, ...others] : [capability];
  const config = readConfig({ uuid: "test", onError: "reject", ...pepr }, env);
  const { definition, warnings } = new Translation(capabilities, config, hooks);
  const engine = new Engine(definition);
  const bindings = engine.description.capabilities.flatMap((it) =>
    it.bindings.map((binding) => ({ ...binding, id: `${it.name}/${binding.name}` })),
  );
  const admit = (phase) => (object, fields, options) => {
    const selected = bindings.filter((it) => it.phase === `PHASE_${phase.toUpperCase()}`);
    const review = JSON.stringify({ request: requestFor(object, fields) });
    return engine[phase]({ review, bindings: selected }, options);
  };
  return {
    engine,
    bindings,
    warnings,
    validate: admit("validate"),
    async mutate(object, fields, options) {
      const outcomes = await admit("mutate")(object, fields, options);
      const steps = outcomes.flatMap(({ patch }) => (patch ? JSON.parse(patch.jsonPatch) : []));
      return { outcomes, object: patched(object, steps) };
    },
    deliver: (operation, object, binding = bindings[0], options = {}) =>
      engine.handle(
        { binding, operation: `OPERATION_${operation}`, object: JSON.stringify(object) },
        options,
      ),
  };
}

export function objectOf(kind, metadata = {}, rest = {}) {
  return { apiVersion: "v1", kind, metadata: { name: "a", namespace: "n", ...metadata }, ...rest };
}

export const configMap = (metadata, rest) => objectOf("ConfigMap", metadata, rest);

export const verdicts = (outcomes) => outcomes.map((outcome) => Object.keys(outcome)[0]);

function requestFor(object, fields = {}) {
  const { name, namespace } = object.metadata;
  const subject = fields.operation === "DELETE" ? { object: null, oldObject: object } : { object };
  const kind = { group: "", version: "v1", kind: object.kind };
  return { uid: "1", operation: "CREATE", kind, name, namespace, ...subject, ...fields };
}
