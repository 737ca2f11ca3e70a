import { Counter, Gauge, Registry, Summary } from "prom-client";

/** A module's own metrics. Each name gets the prefix `pepr_`, and an unknown one is passed over. */
export class MetricsCollector {
  readonly #registry = new Registry();
  readonly #counters = new Map<string, Counter>();
  readonly #gauges = new Map<string, Gauge>();
  readonly #summaries = new Map<string, Summary>();

  constructor() {
    this.addCounter("errors", "Errors that the module counted");
    this.addCounter("alerts", "Alerts that the module counted");
    this.addSummary("mutate", "Milliseconds that the module observed under mutate");
    this.addSummary("validate", "Milliseconds that the module observed under validate");
    this.addGauge("cache_miss", "Cache misses of the module's own watches", ["window"]);
    this.addGauge("resync_failure_count", "Failed resyncs of the module's own watches", ["count"]);
  }

  static observeStart(): number {
    return performance.now();
  }

  addCounter = (name: string, help: string): void => {
    if (this.#counters.has(name)) return;
    this.#counters.set(name, new Counter(this.#options(name, help)));
  };

  addGauge = (name: string, help: string, labelNames: string[] = []): void => {
    if (this.#gauges.has(name)) return;
    this.#gauges.set(name, new Gauge({ ...this.#options(name, help), labelNames }));
  };

  addSummary = (name: string, help: string): void => {
    if (this.#summaries.has(name)) return;
    this.#summaries.set(name, new Summary(this.#options(name, help)));
  };

  incCounter = (name: string): void => this.#counters.get(name)?.inc();

  incGauge = (name: string, labels?: Record<string, string>, value = 1): void =>
    this.#gauges.get(name)?.inc(labels ?? {}, value);

  /** Records the time since `start`, which is a reading of `performance.now()`. */
  observeEnd = (start: number, name = "mutate"): void =>
    this.#summaries.get(name)?.observe(performance.now() - start);

  error = (): void => this.incCounter("errors");

  alert = (): void => this.incCounter("alerts");

  incCacheMiss = (window: string): void => this.incGauge("cache_miss", { window });

  incRetryCount = (count: number): void =>
    this.incGauge("resync_failure_count", { count: String(count) });

  readonly #windows = new Set<string>();

  initCacheMissWindow = (window: string): void => {
    const gauge = this.#gauges.get("cache_miss");
    const [oldest] = this.#windows;
    const limit = parseInt(process.env.PEPR_MAX_CACHE_MISS_WINDOWS ?? "", 10);
    if (oldest !== undefined && this.#windows.size >= limit) {
      this.#windows.delete(oldest);
      gauge?.remove({ window: oldest });
    }
    this.#windows.add(window);
    gauge?.set({ window }, 0);
  };

  getMetrics = (): Promise<string> => this.#registry.metrics();

  #options(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `pepr_${name}`, help, registers: [this.#registry] };
  }
}

export const metricsCollector = new MetricsCollector();
