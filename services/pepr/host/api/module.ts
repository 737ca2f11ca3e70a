import { register, started, storeOf } from "../runtime/seam.js";
import { Capability } from "./capability.js";
import { Engine, type Job } from "./core.js";
import { type Config, readConfig } from "./hosting/config.js";
import { withoutSlashes } from "./hosting/names.js";
import { Translation } from "./hosting/translation.js";
import { metricsCollector } from "./metrics.js";
import { endLoading } from "./store.js";
import type { Hooks, ModuleConfig } from "./types.js";

export class PeprModule {
  readonly #registered: Promise<void>;

  constructor(
    packageJson: { pepr?: ModuleConfig },
    capabilities: Capability[] = [],
    options: Hooks & { deferStart?: boolean } = {},
  ) {
    const config = readConfig(packageJson?.pepr, process.env);
    const stray = capabilities.findIndex((it) => !(it instanceof Capability));
    if (stray >= 0) {
      throw new TypeError(
        `entry ${stray + 1} of PeprModule's capabilities is ${String(capabilities[stray])}, ` +
          "not a Capability: check its import",
      );
    }
    // Not at once: the lines after this call may go on binding.
    this.#registered = Promise.resolve().then(() => host(capabilities, config, options));
    if (!options.deferStart) this.start();
  }

  /** Pepr takes a port here. The ports are Postern's. */
  start = (): void => void this.#registered.then(started);
}

function host(capabilities: Capability[], config: Config, hooks: Hooks): void {
  // `getItem` cannot wait, so each store must be read before any callback asks for it.
  for (const { name } of capabilities) storeOf(withoutSlashes(name));
  const { definition, warnings } = new Translation(capabilities, config, hooks);
  const launch = (job: Job): void => {
    endLoading();
    job.begin();
  };
  register({
    engine: (options) => new Engine(definition, { ...options, launch }),
    warnings,
    metrics: metricsCollector.getMetrics,
  });
}
