export { MetricsCollector, metricsCollector } from "../../../metrics.js";
