import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { csvSource, Environment, type EnvironmentOptions, jsonSink } from "watersmeet";
import { executorOf } from "../../dist/api/environment.js";
import { allowedThreads, automaticThreads } from "../../dist/planner/threads.js";
import { join } from "../cli/in-process.js";
import { tempFile } from "../support/folder.js";

function planOf(megabytes: number, options: EnvironmentOptions, build = (join: any, _right: any) => join) {
  const file = tempFile("a.csv", "");
  truncateSync(file, megabytes * 2 ** 20);
  const env = new Environment(options);
  const side = () =>
    env.fromSource(csvSource(file)).assignTimestampsAndWatermarks({ timestamp: "t", outOfOrderness: 0 }).keyBy("k");
  build(side().intervalJoin(side()).between(0, 1).pairs(), side()).print();
  return executorOf(env).takePlan();
}

test.each([
  [255, {}, 8, 1],
  [256, {}, 8, 4],
  [500, {}, 3, 1],
  [500, {}, 6, 6],
  [600, {}, 64, 8],
  [500, { order: "time" }, 8, 1],
  [500, { mode: "streaming" }, 8, 1],
] as const)("two files of %i MB, with %j on %i cores, take %i threads", async (megabytes, options, cores, threads) => {
  expect(await automaticThreads(planOf(megabytes, options), cores)).toBe(threads);
});

test.each([
  ["a second join", (join: any, right: any) => join.keyBy("left.k").asofJoin(right).pairs(), "as-of join"],
  ["a union", (join: any, right: any) => join.union(right), "union"],
])("results that go on to %s keep their order on one thread, and the job says so", async (_, build, step) => {
  const notices: string[] = [];
  const threadsWith = (options: EnvironmentOptions) =>
    allowedThreads(planOf(0, options, build), 3, (text) => notices.push(text));
  expect([
    await threadsWith({}),
    await threadsWith({ order: "time" }),
    await threadsWith({ mode: "streaming" }),
  ]).toEqual([1, 3, 3]);
  expect(notices).toEqual([expect.stringContaining(`only then can "${step}" keep the order`)]);
});

test("a sink that does not follow the join keeps the job on one thread, since threads would shuffle its rows", async () => {
  const alsoPrintsInput = (results: any, right: any) => (right.print(), results);
  expect(await automaticThreads(planOf(500, {}, alsoPrintsInput), 8)).toBe(1);
});

test("the records of a JSON array on one line keep their order when threads are asked for", async () => {
  const records = Array.from({ length: 500 }, (_, id) => ({ id, k: `k${id}`, t: "2024-03-01T10:00:00Z" }));
  const files = { "l.json": JSON.stringify(records), "r.json": JSON.stringify(records.toReversed()) };
  const { rows } = await join(
    "l.json r.json --key k --time t --between 0..0 --select id=left.id --parallelism 2",
    files,
  );
  expect(rows).toEqual(records.map(({ id }) => ({ id })));
});

test("a job that may choose its threads has a ledger as soon as it is started", async () => {
  const env = new Environment();
  env.fromSource(csvSource(tempFile("a.csv", "k\n1\n"))).sinkTo(jsonSink(tempFile("out.jsonl", "")));
  const running = env.execute();
  expect(env.ledger()?.sources[0].read).toBe(0);
  expect((await running).sources[0].read).toBe(1);
});
