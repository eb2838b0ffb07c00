import { expect, test } from "vitest";
import { runCommand } from "../support/command.js";
import { tempFolder } from "../support/folder.js";

/** In a folder with no node_modules. */
function run(body: string, ...args: string[]) {
  const job = `import { defineJob, parseTime } from "watersmeet";\nexport default defineJob((env, args) => {\n${body}\n});`;
  return runCommand(["run", "job.ts", ...args], { cwd: tempFolder({ "job.ts": job }) });
}

test("runs TypeScript with arguments, sets bad records aside, and ends despite an open timer", async () => {
  const body = "setInterval(() => {}, 1000); env.fromData(args).map((text: string) => parseTime(text)).print();";
  expect(await run(body, "--", "1970-01-02", "--never")).toMatchObject({
    status: 3,
    stdout: "86400000\n",
    stderr: expect.stringContaining("2 read, 1 rejected"),
  });
});

test("an exception names its step and shows the user's own frames alone", async () => {
  const { status, stderr } = await run('env.fromData([1]).map(() => { throw new Error("boom"); }).print();');
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^watersmeet: .*"map".*boom\n +at .*job\.ts:3:.*\n$/)]);
});

test("an exception while the job is built names its file", async () => {
  expect(await run('throw new Error("boom");')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^watersmeet: The job file "job.ts" failed: boom\n +at .*job\.ts:3:/),
  });
});

test.each([
  ["no sink", "env.fromData([1]);", /^watersmeet: .*sink.*print.*\n$/],
  [
    "no timestamps",
    "const s = env.fromData([1]).keyBy((n) => n); s.intervalJoin(s).between(0, 1).apply((n) => n).print();",
    /^watersmeet: .*assignTimestampsAndWatermarks.*\n$/,
  ],
])("a job with %s gets one line", async (_, body, message) => {
  expect(await run(body)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});

test("a missing job gets one line", async () => {
  expect(await runCommand(["run", "nope.ts"], { cwd: tempFolder() })).toMatchObject({
    status: 1,
    stderr: 'watersmeet: There is no job file "nope.ts". Check the path.\n',
  });
});
