import type { PeprMutateRequest } from "./request.js";

export const FINALIZER = "pepr.dev/finalizer";

/** The mutation that comes with each `Finalize`. */
export function addFinalizer({ Raw, Request }: PeprMutateRequest): void {
  const metadata = (Raw.metadata ??= {});
  // An object that is on its way out accepts no new finalizer.
  const isLeaving = Request.operation === "UPDATE" && metadata.deletionTimestamp;
  if (isLeaving || metadata.finalizers?.includes(FINALIZER)) return;
  metadata.finalizers = [...(metadata.finalizers ?? []), FINALIZER];
}
