// Chooses bindings as Postern's gateway and watcher do.

import { isDeepStrictEqual } from "node:util";

import { RE2JS } from "re2js";

import { field } from "../core/index.js";
import type {
  AdmissionRequest,
  Binding,
  Description,
  Phase,
  Settings,
  Target,
} from "../core/index.js";
import { identityOf, subjectOf } from "../handlers/request.js";
import type { AnyObject } from "../kinds/types.js";

export type Match = Binding & { id: string };

export function select(
  description: Description,
  phases: Phase[],
  request: AdmissionRequest,
): Match[] {
  const { namespace } = identityOf(request);
  const admits = phases.includes("PHASE_MUTATE") || phases.includes("PHASE_VALIDATE");
  if (namespace && ignores(description.settings ?? {}, namespace, admits)) return [];
  return description.capabilities
    .filter(({ namespaces }) => isListed(namespaces, namespace))
    .flatMap(({ name, bindings }) => bindings.map((it) => ({ ...it, id: `${name}/${it.name}` })))
    .filter((binding) => phases.includes(binding.phase) && matches(binding, request));
}

/** Whether admission, or else a watch, leaves out a namespace. */
function ignores(settings: Settings, namespace: string, admits: boolean): boolean {
  if (admits && namespace === "kube-system" && !settings.judgeKubeSystem) return true;
  const quoted = (text: string): string => RE2JS.quote(text);
  const patternOf = (glob: string): string => glob.split("*").map(quoted).join(".*");
  return (settings.ignoredNamespaces ?? []).some((it) => RE2JS.matches(patternOf(it), namespace));
}

function matches(
  { phase, filter, skipFinalizerRemoval }: Binding,
  request: AdmissionRequest,
): boolean {
  const { name, namespace } = identityOf(request);
  const { labels, annotations, deletionTimestamp, generateName } =
    subjectOf(request).metadata ?? {};
  const generated = generateName ? `${generateName.slice(0, 58)}xxxxx` : undefined;
  const forLife = phase === "PHASE_FINALIZE";
  const wants = (target: Target): boolean =>
    forLife || target.operations.includes(`OPERATION_${request.operation}`);
  return [
    filter.targets.some((target) => isTarget(target, request) && wants(target)),
    isListed(filter.names, name) && isMatched(filter.nameRegexes, name ?? generated),
    isListed(filter.namespaces, namespace) &&
      isMatched(
        filter.namespaceRegexes,
        namespace ?? (request.kind.kind === "Namespace" ? generated : undefined),
      ),
    hasAll(filter.labels, labels) && hasAll(filter.annotations, annotations),
    forLife || [undefined, Boolean(deletionTimestamp)].includes(filter.deleting),
    !(skipFinalizerRemoval && onlyRemovesFinalizers(request)),
  ].every(Boolean);
}

/** What a wildcard leaves out: Leases, TokenReviews and access reviews. */
const SPARED = /^(coordination\.k8s\.io\/leases|auth(entic|oriz)ation\.k8s\.io\/.*reviews)$/;

function isTarget(target: Target, { kind, resource, subResource = "" }: AdmissionRequest): boolean {
  const fits = (wanted: string | undefined, sent: string): boolean =>
    [sent, "*"].includes(wanted ?? "");
  const sent = subResource ? resource : kind;
  const isSpared = SPARED.test(`${resource.group}/${resource.resource}`);
  return (
    (subResource ? fits(target.resource, resource.resource) : fits(target.kind, kind.kind)) &&
    fits(target.group, sent.group) &&
    fits(target.version || "*", sent.version) &&
    fits(target.subresource, subResource) &&
    !(isSpared && target.kind === "*")
  );
}

function isListed(list: string[] = [], value?: string): boolean {
  return list.length === 0 || (value !== undefined && list.includes(value));
}

function isMatched(patterns: string[] = [], value?: string): boolean {
  const finds = (pattern: string): boolean =>
    value !== undefined && RE2JS.compile(pattern).matcher(value).find();
  return patterns.length === 0 || patterns.some(finds);
}

function hasAll(wanted: Record<string, string> = {}, actual?: Record<string, string>): boolean {
  return Object.entries(wanted).every(([key, value]) =>
    value === "" ? field(actual, key) !== undefined : field(actual, key) === value,
  );
}

function onlyRemovesFinalizers(request: AdmissionRequest): boolean {
  const [old, object] = [request.oldObject, request.object] as (AnyObject | null | undefined)[];
  if (request.operation !== "UPDATE" || !old?.metadata?.deletionTimestamp || !object) return false;
  const [before = [], after = []] = [old, object].map((it) => it.metadata?.finalizers);
  const ignored = { finalizers: 0, managedFields: 0, resourceVersion: 0, generation: 0 };
  const rest = (it: AnyObject): unknown => ({ ...it, metadata: { ...it.metadata, ...ignored } });
  const hasFewer = after.length < before.length && after.every((it) => before.includes(it));
  return hasFewer && isDeepStrictEqual(rest(old), rest(object));
}
