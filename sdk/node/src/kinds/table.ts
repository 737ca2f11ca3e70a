// Kubernetes' built-in kinds and how they merge. proto/cases/README.md describes the file.

import { createRequire } from "node:module";

import type { Conventions, KindInfo, Shape } from "./shape.js";

const table = createRequire(import.meta.url)("../generated/kinds.json") as {
  kinds: Record<string, (Omit<KindInfo, "resource"> & { plural: string })[]>;
  shapes: Record<string, Shape>;
  conventions: Conventions;
};

export const KINDS: KindInfo[] = Object.values(table.kinds)
  .flat()
  .map(({ plural, ...kind }) => ({ ...kind, resource: plural }));
export const SHAPES = table.shapes;
export const CONVENTIONS = table.conventions;
