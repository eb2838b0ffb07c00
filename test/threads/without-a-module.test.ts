// A plan without closures is data, from which the other threads make the job again.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { csvSink, csvSource, type DataStream, Environment, type Source, sourceFor } from "watersmeet";
import { z } from "zod";
import { startNode } from "../support/command.js";
import { tempFile, tempFolder } from "../support/folder.js";

const IDS = Array.from({ length: 50 }, (_, id) => String(id));
const CSV = `id,time\n${IDS.map((id) => `${id},2025-01-01T00:00:00Z\n`).join("")}`;

function selfJoin(stream: DataStream<any>) {
  const byId = stream.assignTimestampsAndWatermarks({ timestamp: "time" }).keyBy("id");
  return byId.asofJoin(byId).select({ id: "right.id" });
}

test("files are joined on two threads", async () => {
  const folder = tempFolder({ "a.csv": CSV });
  const threads: unknown[] = [];
  const env = new Environment({ parallelism: 2, onLog: (entry) => threads.push(entry.parallelism) });
  selfJoin(env.fromSource(sourceFor(join(folder, "a.csv")))).sinkTo(csvSink(join(folder, "out.csv")));
  await env.execute();
  expect(readFileSync(join(folder, "out.csv"), "utf8")).toBe(`id\n${IDS.join("\n")}\n`);
  expect(threads[0]).toBe(2);
});

test("a source and a sink that stay on the first thread need no descriptor, even in a program given as text", async () => {
  const program = `
    import { Environment } from "watersmeet";
    const records = [1, 2, 3].map((id) => ({ id, time: 1 }));
    const byId = new Environment({ parallelism: 2 }).fromData(records).assignTimestampsAndWatermarks({ timestamp: "time" }).keyBy("id");
    for await (const { id } of byId.asofJoin(byId).select({ id: "left.id" }).executeAndCollect()) console.log(id);`;
  const { stdout, stderr } = await startNode(["--input-type=module", "-e", program], { cwd: import.meta.dirname })
    .ended;
  expect(stdout, stderr).toBe("1\n2\n3\n");
});

test("a source of one's own is made again from its descriptor", async () => {
  const module = tempFile(
    "source.mjs",
    `import { threadId } from "node:worker_threads";
    export const shelves = (names) => ({
      bounded: true,
      anyThread: true,
      descriptor: { module: import.meta.url, export: "shelves", args: [names] },
      partitions: () => names,
      read: ({ partition }) => [{ records: [{ partition, threadId }] }],
    });`,
  );
  const { shelves } = await import(pathToFileURL(module).href);
  const records: any[] = [];
  const stream = new Environment({ parallelism: 2 }).fromSource(shelves(["a", "b"]));
  for await (const record of stream.executeAndCollect()) records.push(record);
  expect(records.map(({ partition }) => String(partition)).sort()).toEqual(["a", "b"]);
  expect(records[0].threadId).not.toBe(records[1].threadId);
});

const read: Source<never>["read"] = () => [];

test.for<[string, (env: Environment) => DataStream<any>]>([
  ["a closure", (env) => env.fromSource(csvSource("a.csv")).filter(Boolean)],
  ["a schema in the source", (env) => env.fromSource(csvSource("a.csv", { schema: z.any() }))],
  ["a schema in fromSource", (env) => env.fromSource(csvSource("a.csv"), { schema: z.any() })],
  ["a copy of a source", (env) => env.fromSource({ ...csvSource("a.csv"), read })],
  ["a source that was changed", (env) => env.fromSource(Object.assign(csvSource("a.csv"), { read }))],
])("threads are refused with advice for %s", async ([, build]) => {
  const env = new Environment({ parallelism: 2 });
  build(env).uid("it").print();
  await expect(env.execute()).rejects.toThrow(/since the step "it" has .* use runJob\(url, \{ parallelism \}\)/);
});
