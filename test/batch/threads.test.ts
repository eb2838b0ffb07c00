import { expect, test } from "vitest";
import { csvSource, Environment, type EnvironmentOptions, jsonSink } from "watersmeet";
import { executorOf } from "../../dist/api/environment.js";
import { allowedThreads, helperThreads, needsSubtasks } from "../../dist/planner/threads.js";
import { join } from "../cli/in-process.js";
import { tempFile } from "../support/folder.js";

function planOf(options: EnvironmentOptions, build = (join: any, _right: any) => join) {
  const file = tempFile("a.csv", "");

  const env = new Environment(options);
  const side = () =>
    env.fromSource(csvSource(file)).assignTimestampsAndWatermarks({ timestamp: "t", outOfOrderness: 0 }).keyBy("k");
  build(side().intervalJoin(side()).between(0, 1).pairs(), side()).print();
  return executorOf(env).takePlan();
}

test.each([
  [{}, false, false, 2],
  [{}, true, true, 2],
  [{ order: "time" }, false, true, 2],
  [{ mode: "streaming" }, false, true, 0],
] as const)(
  "a join of files with %j and functions %s has a subtask on each thread: %s",
  (options, hasFunctions, has, helpers) => {
    expect([needsSubtasks(planOf(options), hasFunctions), helperThreads(planOf(options), 3)]).toEqual([has, helpers]);
  },
);

test.each([
  ["a second join", (join: any, right: any) => join.keyBy("left.k").asofJoin(right).pairs(), "as-of join"],
  ["a union", (join: any, right: any) => join.union(right), "union"],
])("results that go on to %s keep their order on one thread, and the job says so", async (_, build, step) => {
  const notices: string[] = [];
  const threadsWith = (options: EnvironmentOptions) =>
    allowedThreads(planOf(options, build), 3, (text) => notices.push(text));
  expect([
    await threadsWith({}),
    await threadsWith({ order: "time" }),
    await threadsWith({ mode: "streaming" }),
  ]).toEqual([1, 3, 3]);
  expect(notices).toEqual([expect.stringContaining(`only then can "${step}" keep the order`)]);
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
  const env = new Environment({ parallelism: 2 });
  env.fromSource(csvSource(tempFile("a.csv", "k\n1\n"))).sinkTo(jsonSink(tempFile("out.jsonl", "")));
  const running = env.execute();
  expect(env.ledger()?.sources[0].read).toBe(0);
  expect((await running).sources[0].read).toBe(1);
});
