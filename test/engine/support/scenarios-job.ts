// Many scenarios as one job, since each start of a thread compiles this module.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { defineJob, jsonSink, type Source } from "watersmeet";
import { buildJob } from "./build-job.js";
import type { Row, Scenario } from "./scenario.js";
import { memorySources } from "./sources.js";

/** With a budget, each partition gives that many batches and then waits for ever. */
export default defineJob((env, [folder, way, budget = "Infinity"]) => {
  const scenarios: Scenario[] = JSON.parse(readFileSync(join(folder, "scenarios.json"), "utf8"));
  for (const [number, scenario] of scenarios.entries()) {
    const sources = memorySources(scenario, way !== "live").map((source): Source<Row, number> => ({
      ...source,
      name: `${number} ${source.name}`,
      anyThread: true,
      async *read(context) {
        let given = 0;
        for await (const batch of await source.read(context)) {
          if (given++ >= Number(budget)) await setTimeout(1e6, undefined, context);
          yield batch;
        }
      },
    }));
    buildJob(env, scenario, sources as Source<Row>[])
      .map(({ id }) => id)
      .sinkTo(jsonSink(join(folder, `${number}.jsonl`)));
  }
});
