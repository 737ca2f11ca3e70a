// Turns what was written into a filter. The caller checks that an object could pass it.

import type { Filter } from "../core/index.js";
import { resolveKind } from "../kinds/kind.js";
import type { Faults } from "./faults.js";
import { targetsOf } from "./targets.js";
import type { Declared } from "./when.js";

export function filterOf(declared: Pick<Declared, "action" | "terms">, faults: Faults): Filter {
  const { kind, names, namespaces, labels, annotations, deleting, ...terms } = declared.terms;
  const kinds = faults.attempt(() => resolveKind(kind)) ?? [];
  const nameRegexes = terms.nameRegexes.map(re2);
  const namespaceRegexes = terms.namespaceRegexes.map(re2);
  faults.texts({ names, namespaces, patterns: [...nameRegexes, ...namespaceRegexes] });
  faults.texts({ labels: labels.flat(), annotations: annotations.flat() });
  return {
    ...{ names, nameRegexes, namespaces, namespaceRegexes },
    ...faults.options({ deleting }, { deleting: "boolean" }),
    targets: targetsOf(declared, kinds, faults),
    labels: Object.fromEntries(labels),
    annotations: Object.fromEntries(annotations),
  };
}

function re2(pattern: string | RegExp): string {
  if (!(pattern instanceof RegExp)) return pattern;
  const flags = pattern.flags.replace(/[^ims]/g, "");
  return (flags && `(?${flags})`) + pattern.source;
}
