// The tasks of a keyed step wake at the same input, but the next step hears of that from one before the others.
import { expect, test } from "vitest";
import { type DataStream, Environment, tumbling } from "watersmeet";
import { executorOf } from "../../dist/api/environment.js";
import { showOnSubstream } from "../../dist/data/batch.js";
import { stagesOf } from "../../dist/flink/stages.js";
import { Ends } from "../../dist/flink/task/ends.js";
import { senderName } from "../../dist/flink/task/shuffle.js";
import { Merge } from "../../dist/operators/merge.js";

const TASKS = 2;

const lines = (env: Environment) =>
  env.socketTextStream("127.0.0.1", 1).assignTimestampsAndWatermarks({ timestamp: Number, outOfOrderness: 0 });
const firsts = (stream: DataStream<string>) =>
  stream
    .keyBy(String)
    .window(tumbling("1s"))
    .reduce((first) => first);

/** The inlets and the merge of the job's last step. Stages are numbered as in the plan. */
function lastTask(build: (env: Environment) => DataStream<unknown>) {
  const env = new Environment();
  build(env).print();
  const plan = executorOf(env).takePlan();
  const ends = new Ends({ plan, place: { stage: stagesOf(plan).length - 1, subtask: 0, parallelism: TASKS } } as any);
  const context: any = { quietMs: () => 0, memory: {} };
  const inlets = ends.stage.root.inputs.map((_, input) => ends.inletOf(ends.stage.root, input, context)!);
  const merge = new Merge();
  const pass = (input: number, messages: Iterable<any>) => {
    for (const message of messages) {
      showOnSubstream(message);
      for (const merged of merge.receive(message, input)) showOnSubstream(merged as any);
    }
  };
  inlets.forEach((inlet, input) => pass(input, inlet.onOpen()));
  const hear = (input: number, stage: number, task: number, contents: object) =>
    pass(input, inlets[input].read(senderName(stage, task), { substream: 0, ...contents } as any, Buffer.alloc(0)));
  return {
    merge,
    progress: (stage: number, task: number, watermarkMs: number, idle: boolean) =>
      hear(0, stage, task, { kind: "batch", batch: { numbers: [], watermarkMs, idle } }),
    status: (input: number, stage: number, task: number, quietLagMs: number) =>
      hear(input, stage, task, { kind: "status", status: { quietLagMs, sent: [0] } }),
    quietLags: () => merge.inputs.map(({ substream }) => substream.quietLagMs()),
  };
}

test("the watermark waits for an idle task of a keyed step once another has woken", () => {
  const { merge, progress } = lastTask((env) => firsts(firsts(lines(env))));
  for (const task of [0, 1]) progress(1, task, 10, true);
  expect(merge.substream).toMatchObject({ watermarkMs: 10, idle: true });
  progress(1, 0, 99, false);
  expect(merge.substream).toMatchObject({ watermarkMs: 10, idle: false });
  progress(1, 1, 99, false);
  expect(merge.substream).toMatchObject({ watermarkMs: 99, idle: false });
});

test("it does not wait for an idle task of a source", () => {
  const { merge, progress } = lastTask((env) => firsts(lines(env)));
  for (const task of [0, 1]) progress(0, task, 10, true);
  progress(0, 0, 99, false);
  expect(merge.substream.watermarkMs).toBe(99);
});

const joined = (left: DataStream<string>, right: DataStream<string>) =>
  left.keyBy(String).intervalJoin(right.keyBy(String)).between(0, 1).pairs();

test("a keyed step is not quiet while one of its tasks is busy, or a source that feeds it", () => {
  const { status, quietLags } = lastTask((env) => {
    const input = lines(env);
    return joined(firsts(input), input);
  });
  for (const task of [0, 1]) [1, 0].forEach((stage, input) => status(input, stage, task, 5));
  expect(quietLags()).toEqual([5, 5, 5, 5]);
  status(0, 1, 0, Infinity);
  expect(quietLags()).toEqual([Infinity, Infinity, 5, 5]);
  status(0, 1, 0, 5);
  status(1, 0, 0, Infinity);
  expect(quietLags()).toEqual([Infinity, Infinity, Infinity, 5]);
});

test("it stays quiet beside a busy step with another source", () => {
  const { status, quietLags } = lastTask((env) => joined(firsts(lines(env)), firsts(lines(env))));
  for (const task of [0, 1]) [5, Infinity].forEach((lagMs, input) => status(input, 2 * input + 1, task, lagMs));
  expect(quietLags()).toEqual([5, 5, Infinity, Infinity]);
});
