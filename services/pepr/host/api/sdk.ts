// Exported as `sdk`.

import { type GenericKind, K8s, kind, type models } from "kubernetes-fluent-client";

const CONTAINER_LISTS = ["containers", "initContainers", "ephemeralContainers"] as const;
const LONGEST_NAME = 63;

/** One list of a Pod's containers, or else all of them. */
export function containers(
  request: { Raw: kind.Pod },
  list?: (typeof CONTAINER_LISTS)[number],
): models.V1Container[] {
  const spec = request.Raw.spec;
  if (list && CONTAINER_LISTS.includes(list)) return spec?.[list] || [];
  const all: models.V1Container[] = [];
  for (const name of CONTAINER_LISTS) all.push(...(spec?.[name] || []));
  return all;
}

interface EventSource {
  eventType: string;
  eventReason: string;
  reportingComponent: string;
  reportingInstance: string;
}

/** Creates a Kubernetes Event about `subject`. */
export async function writeEvent(
  subject: GenericKind,
  event: Partial<kind.CoreEvent>,
  source: EventSource,
): Promise<void> {
  const { name, namespace, uid } = subject.metadata ?? {};
  await K8s(kind.CoreEvent).Create({
    type: source.eventType,
    reason: source.eventReason,
    ...event,
    reportingComponent: source.reportingComponent,
    reportingInstance: source.reportingInstance,
    firstTimestamp: new Date(),
    metadata: { generateName: name, namespace },
    involvedObject: { apiVersion: subject.apiVersion, kind: subject.kind, name, namespace, uid },
  });
}

/** The `ownerReferences` of an object that `owner` owns. */
export function getOwnerRefFrom(
  owner: GenericKind,
  blockOwnerDeletion?: boolean,
  controller?: boolean,
): Partial<models.V1OwnerReference>[] {
  const reference: Partial<models.V1OwnerReference> = {
    apiVersion: owner.apiVersion,
    kind: owner.kind,
    uid: owner.metadata?.uid,
    name: owner.metadata?.name,
  };
  if (blockOwnerDeletion !== undefined) reference.blockOwnerDeletion = blockOwnerDeletion;
  if (controller !== undefined) reference.controller = controller;
  return [reference];
}

/** Makes a DNS label of any text. */
export function sanitizeResourceName(text: string): string {
  const dashed = text
    .toLowerCase()
    .split(/[^a-z\d-]+/)
    .join("-");
  return dashed.slice(0, LONGEST_NAME).replace(/^-+|-+$/g, "");
}
