// A span for each binding, sent by OTLP as the OTEL_* variables say. Off, it loads nothing.

import { textOf, type Log, type TraceContext, type Tracer } from "../core/index.js";

export interface Tracing {
  tracer: Tracer;
  /** Sends what is left. */
  stop(): Promise<void>;
}

/** A fault in these variables turns tracing off, and stops nothing else. */
export async function startTracing(service: string, log: Log): Promise<Tracing | undefined> {
  try {
    const protocol = protocolOf(process.env);
    return protocol && (await start(service, protocol, log));
  } catch (thrown) {
    log("warn", "tracing is off", { cause: textOf(thrown) });
    return undefined;
  }
}

function protocolOf(env: NodeJS.ProcessEnv): "grpc" | "http/protobuf" | undefined {
  const get = (name: string): string | undefined =>
    env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
  const otlp = (name: string): string | undefined =>
    get(`EXPORTER_OTLP_TRACES_${name}`) ?? get(`EXPORTER_OTLP_${name}`);
  const exporters = get("TRACES_EXPORTER") ?? "otlp";
  if (get("SDK_DISABLED") === "true" || exporters === "none") return undefined;
  if (!/\botlp\b/.test(exporters)) {
    throw new Error(`OTEL_TRACES_EXPORTER is "${exporters}"; use otlp or none`);
  }
  if (!otlp("ENDPOINT")) return undefined;
  const protocol = otlp("PROTOCOL") ?? "http/protobuf";
  if (protocol === "grpc" || protocol === "http/protobuf") return protocol;
  throw new Error(`the OTLP protocol is "${protocol}"; use grpc or http/protobuf`);
}

async function start(service: string, protocol: string, log: Log): Promise<Tracing> {
  const [api, core, resources, sdk, { OTLPTraceExporter }] = await Promise.all([
    import("@opentelemetry/api"),
    import("@opentelemetry/core"),
    import("@opentelemetry/resources"),
    import("@opentelemetry/sdk-trace-base"),
    protocol === "grpc"
      ? import("@opentelemetry/exporter-trace-otlp-grpc")
      : import("@opentelemetry/exporter-trace-otlp-proto"),
  ]);
  let reported = "";
  const report = (thrown: unknown): void => {
    const cause = textOf(thrown);
    if (cause !== reported) log("warn", "cannot send spans", { cause });
    reported = cause;
  };
  core.setGlobalErrorHandler(report);
  const given = resources.detectResources({ detectors: [resources.envDetector] });
  const provider = new sdk.BasicTracerProvider({
    resource: resources.resourceFromAttributes({ "service.name": service }).merge(given),
    spanProcessors: [new sdk.BatchSpanProcessor(new OTLPTraceExporter())],
  });
  const [spans, w3c] = [provider.getTracer("postern"), new core.W3CTraceContextPropagator()];

  const tracer: Tracer = (action, id, parent) => {
    const outer = w3c.extract(api.ROOT_CONTEXT, parent, api.defaultTextMapGetter);
    const span = spans.startSpan(
      `${action} ${id}`,
      { attributes: { "postern.binding": id } },
      outer,
    );
    const context: TraceContext = {};
    w3c.inject(api.trace.setSpan(outer, span), context, api.defaultTextMapSetter);
    const end = (verdict: string): void => {
      span.setAttribute("postern.verdict", verdict);
      // The cause may quote the object.
      const failure = { code: api.SpanStatusCode.ERROR, message: "the binding failed" };
      if (verdict === "failed") span.setStatus(failure);
      span.end();
    };
    return { context, end };
  };
  return { tracer, stop: () => provider.shutdown().catch(report) };
}
