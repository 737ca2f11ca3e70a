const HELP = {
  calls: "Calls that ran callbacks.",
  interrupts: "Times that code was stopped for keeping the thread busy.",
  stray_errors: "Errors that no callback awaited or caught.",
};

/** The process's counters. */
export class Metrics {
  readonly #counts = {
    calls: new Map<string, number>(),
    interrupts: new Map([["", 0]]),
    stray_errors: new Map([["", 0]]),
  };

  count(name: keyof typeof HELP, method = ""): void {
    const series = this.#counts[name];
    series.set(method, (series.get(method) ?? 0) + 1);
  }

  /** In the OpenMetrics text format. */
  encode(): string {
    const families = Object.entries(this.#counts).flatMap(([name, series]) => [
      `# HELP postern_sdk_${name} ${HELP[name as keyof typeof HELP]}`,
      `# TYPE postern_sdk_${name} counter`,
      ...[...series].map(
        ([method, sum]) =>
          `postern_sdk_${name}_total${method && `{method="${method}"}`} ${String(sum)}`,
      ),
    ]);
    return [...families, "# EOF", ""].join("\n");
  }
}
