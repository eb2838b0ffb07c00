// What is wrong before a cluster is even asked. Nothing listens at the address.
import { expect, test } from "vitest";
import { join } from "../cli/in-process.js";
import { channel, csvSource, Environment, type EnvironmentOptions } from "watersmeet";
import { refuseWhatCannotRun } from "../../dist/flink/refusals.js";
import { executorOf } from "../../dist/api/environment.js";
import { Pipe } from "../../dist/flink/task/pipe.js";
import { Shuffle } from "../../dist/flink/task/shuffle.js";
import { RecordCodec } from "../../dist/storage/records.js";
import { ByteCursor } from "../../dist/util/byte-cursor.js";
import { submitToFlink } from "watersmeet/flink";

const FLINK = "--flink http://127.0.0.1:1";
const JOIN = "a.csv a.csv --key id --time time --tumbling 1s";
const FILES = { "a.csv": "id,time\n" };

function check(build: (env: Environment) => unknown): void {
  const env = new Environment();
  build(env);
  refuseWhatCannotRun(executorOf(env).takePlan());
}

test.for<[string, (env: Environment) => unknown]>([
  ["a channel", (env) => env.fromSource(channel()).uid("it").print()],
  [
    "an iterable",
    (env) =>
      env
        .fromData(new Set([1]))
        .uid("it")
        .print(),
  ],
])("%s is refused by name", ([, build]) => {
  expect(() => check(build)).toThrow(/^The step "it" cannot run on Flink: /);
});

test("like steps without a uid cannot resume", async () => {
  const env = new Environment({ mode: "streaming" });
  const side = () =>
    env
      .fromSource(csvSource("a.csv"))
      .assignTimestampsAndWatermarks({ timestamp: "time", outOfOrderness: 0 })
      .keyBy("id");
  const [left, right] = [side(), side()];
  for (const _ of [1, 2]) left.asofJoin(right).pairs().print();
  const submitted = submitToFlink(env, { url: "http://127.0.0.1:1", savepoint: "somewhere" });
  await expect(submitted).rejects.toThrow(/could not tell the step "as-?of join #1" from another like it/i);
});

test("a task stops if its senders take its step to have another parallelism", () => {
  const shuffleOf = (parallelism: number, pipe: Pipe) =>
    new Shuffle({ stage: 0, subtask: 0, parallelism }, [{ stage: 1, tasks: 2 }], pipe, new RecordCodec(), () => {});
  const pipe = new Pipe();
  shuffleOf(2, pipe).greet();
  const greeting = new ByteCursor(pipe.out.take()).sized();
  expect(() => shuffleOf(2, new Pipe()).unpack(greeting)).not.toThrow();
  expect(() => shuffleOf(3, new Pipe()).unpack(greeting)).toThrow("different parallelisms");
});

test.for<[string, EnvironmentOptions, (env: Environment) => unknown]>([
  ["loadJob(url)", {}, (env) => env.fromSource(csvSource("a.csv")).map(String).print()],
  ["no descriptor", {}, (env) => env.fromData([1]).print()],
  ["deadLetters is a folder", { deadLetters: () => {} }, (env) => env.fromSource(csvSource("a.csv")).print()],
])("code cannot go to Flink without a job module: %s", async ([advice, options, build]) => {
  const env = new Environment(options);
  build(env);
  await expect(submitToFlink(env, { url: "http://127.0.0.1:1" })).rejects.toThrow(advice);
});

test.for([
  [FLINK, "Give --out a topic, or a folder"],
  ["--detach", "--detach goes with --flink URL."],
  [`${FLINK} --out out --memory-limit 1GB`, "--memory-limit is for a local run."],
  [`${FLINK} --out out --explain a --detach`, "Leave out --detach."],
  [`${FLINK} --out out --from-savepoint somewhere`, "savepoints only in streaming mode"],
  [`${FLINK} --out out --check`, "A check on Flink needs a savepoint."],
  [`${FLINK} --out out --standby`, "--standby is for a local run."],
  ["--flink localhost:8081 --out out", "--flink takes the address of Flink's web UI"],
  ["--flink http://me:secret@127.0.0.1:1 --out out", "with no login."],
])("%s is wrong usage", async ([flags, message]) => {
  const { status, stderr } = await join(`${JOIN} ${flags}`, FILES);
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toContain("secret");
});
