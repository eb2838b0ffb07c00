// Threads wake from idleness at different moments. No assertion depends on how long anything takes.
import { expect, test } from "vitest";
import { startCommand } from "../../support/command.js";
import { tempFolder } from "../../support/folder.js";

const JOB = `import { setTimeout } from "node:timers/promises";
  import { defineJob, tumbling } from "watersmeet";
  export default defineJob((env, shifts) => {
    const burst = (from) => ({ records: Array.from({ length: 500 }, (_, at) => ({ key: at % 7, time: from + at })) });
    async function* read(context) {
      for (const from of [0, 1000, 2000]) {
        yield burst(from);
        await setTimeout(2000, undefined, context);
      }
    }
    const results = env
      .fromSource({ anyThread: true, read })
      .assignTimestampsAndWatermarks({ timestamp: "time", outOfOrderness: 0, idleAfter: "1s" })
      .keyBy("key")
      .process({ onRecord: ({ time }) => [time] });
    const shifted = shifts.map((shift) =>
      results.assignTimestampsAndWatermarks({ timestamp: (time) => time + Number(shift), outOfOrderness: 0 }));
    results.union(...shifted).map(() => 1).keyBy(() => "all").window(tumbling(10)).reduce((a, b) => a + b).print();
  });`;

test.each([[[]], [["70", "-200"]]])(
  "no result of a keyed step is late after its input was idle, with branches shifted by %j",
  async (shifts: string[]) => {
    const cwd = tempFolder({ "job.ts": JOB });
    const { stdout, stderr } = await startCommand(["run", "job.ts", "--parallelism", "3", "--", ...shifts], { cwd })
      .ended;
    const counts = stdout.split("\n").map(Number);
    expect(
      counts.reduce((total, count) => total + count),
      stderr,
    ).toBe(1500 * (1 + shifts.length));
  },
);
