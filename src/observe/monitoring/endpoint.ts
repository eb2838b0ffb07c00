import type { JobWatch } from "../explain/job-watch.js";
import { type Endpoint, json, LOOPBACK, refusal, serve } from "./http.js";
import { isHealthy, metricsOf } from "./metrics.js";
import { CONTENT_TYPE, prometheusText } from "./prometheus.js";

/** Serves /metrics and /health. */
export function serveMetrics(watch: JobWatch, port: number, host = LOOPBACK): Promise<Endpoint> {
  return serve({ what: "metrics", host, port }, async ({ method }, { pathname }) => {
    if (pathname !== "/metrics" && pathname !== "/health") return refusal(404, "Ask for /metrics or /health.");
    if (method !== "GET" && method !== "HEAD") return refusal(405, "Use GET.");
    await watch.refresh();
    const metrics = metricsOf(watch);
    if (pathname === "/metrics") return { type: CONTENT_TYPE, body: await prometheusText(metrics) };
    const healthy = isHealthy(metrics);
    return json({ healthy, state: metrics.state, problems: metrics.problems }, healthy ? 200 : 503);
  });
}
