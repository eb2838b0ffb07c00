import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { csvSource, Environment, type EnvironmentOptions } from "watersmeet";
import { executorOf } from "../../dist/api/environment.js";
import { allowedThreads, automaticThreads } from "../../dist/planner/threads.js";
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
  [31, {}, 8, 1],
  [32, {}, 8, 4],
  [500, {}, 3, 1],
  [500, {}, 6, 6],
  [500, {}, 64, 8],
  [500, { order: "time" }, 8, 1],
  [500, { mode: "streaming" }, 8, 1],
] as const)("two files of %i MB, with %j on %i cores, take %i threads", async (megabytes, options, cores, threads) => {
  expect(await automaticThreads(planOf(megabytes, options), cores)).toBe(threads);
});

test.each([
  ["a second join", (join: any, right: any) => join.keyBy("left.k").asofJoin(right).pairs(), "as-of join"],
  ["a union", (join: any, right: any) => join.union(right), "union"],
])("results that go on to %s keep their order on one thread, and the job says so", (_, build, step) => {
  const notices: string[] = [];
  const threadsWith = (options: EnvironmentOptions) =>
    allowedThreads(planOf(0, options, build), 3, (text) => notices.push(text));
  expect([threadsWith({}), threadsWith({ order: "time" }), threadsWith({ mode: "streaming" })]).toEqual([1, 3, 3]);
  expect(notices).toEqual([expect.stringContaining(`only then can "${step}" keep the order`)]);
});
