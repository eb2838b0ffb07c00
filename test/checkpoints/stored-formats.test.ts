// fixtures/ has a stopped job for each format of checkpoint that was ever released. None may be changed or removed.
// For a new format, run this with WATERSMEET_KEEP_FIXTURE=1.
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { FORMAT_VERSION } from "../../src/checkpoints/manifest.js";
import { runCommand, startCommand } from "../support/command.js";
import { tempFolder } from "../support/folder.js";

const FIXTURES = join(import.meta.dirname, "fixtures");
const JOB = join(import.meta.dirname, "support", "every-step-job.ts");
const JOIN = "join left.csv right.jsonl --key key --time time --between -20s..20s --type full --mode streaming";
const COMMANDS = {
  library: { args: ["run", JOB], follow: ["--", "follow"] },
  command: {
    args: `${JOIN} --out-of-orderness 5s --out out.csv --dead-letters /dev/null`.split(" "),
    follow: ["--follow"],
  },
};
type Kind = keyof typeof COMMANDS;

/** From format 2 on, the times have nanoseconds, which decide the pairs that lie on a bound. */
function addRows(folder: string, from: number, to: number, version = FORMAT_VERSION) {
  if (from === 0) writeFileSync(join(folder, "left.csv"), "key,time,n\n");
  for (let n = from; n < to; n++) {
    const time = (shift: number) =>
      new Date(Date.UTC(2024, 0) + n * 1000 - ((n * shift) % 4) * 1000)
        .toISOString()
        .replace("Z", version === 1 ? "Z" : `00000${(n * shift) % 7}Z`);
    appendFileSync(join(folder, "left.csv"), `${n % 11 === 0 ? "" : `k${n % 5}`},${time(1)},${n}\n`);
    appendFileSync(join(folder, "right.jsonl"), `${JSON.stringify({ key: `k${n % 7}`, time: time(3), n })}\n`);
  }
}

const outputOf = (folder: string) => readFileSync(join(folder, "out.csv"), "utf8").split("\n").sort();
const stateFiles = (folder: string) => readdirSync(join(folder, "c")).filter((name) => name.startsWith("state-"));

/** Reads 60 rows on two threads, in two parts so that the log has changes, and stops. */
async function stoppedJob(kind: Kind): Promise<string> {
  const cwd = tempFolder();
  addRows(cwd, 0, 45);
  const flags = "--checkpoint-dir c --checkpoint-interval 200ms --parallelism 2".split(" ");
  const command = startCommand([...COMMANDS[kind].args, ...flags, ...COMMANDS[kind].follow], { cwd });
  const patiently = { timeout: 60_000 };
  await vi.waitFor(
    () => expect(Math.min(stateFiles(cwd).length, outputOf(cwd).length - 2)).toBeGreaterThan(0),
    patiently,
  );
  const [before, rows] = [stateFiles(cwd), outputOf(cwd).length];
  addRows(cwd, 45, 60);
  await vi.waitFor(
    () => expect([stateFiles(cwd).length > before.length, outputOf(cwd).length > rows]).toEqual([true, true]),
    patiently,
  );
  command.child.kill("SIGTERM");
  expect((await command.ended).status).toBe(143);
  return cwd;
}

test.each(["library", "command"] as const)("a job of the %s resumes from every format", async (kind) => {
  if (process.env.WATERSMEET_KEEP_FIXTURE) {
    cpSync(await stoppedJob(kind), join(FIXTURES, `format-${FORMAT_VERSION}`, kind), {
      recursive: true,
      errorOnExist: true,
      force: false,
    });
  }
  for (let version = 1; version <= FORMAT_VERSION; version++) {
    const whole = tempFolder();
    addRows(whole, 0, 120, version);
    await runCommand(COMMANDS[kind].args, { cwd: whole });
    expect(outputOf(whole).length).toBeGreaterThan(200);
    const cwd = tempFolder();
    cpSync(join(FIXTURES, `format-${version}`, kind), cwd, { recursive: true });
    addRows(cwd, 60, 120, version);
    const { status, stderr } = await runCommand([...COMMANDS[kind].args, "--checkpoint-dir", "c"], { cwd });
    expect([status, stderr]).toEqual([0, expect.stringMatching(/^watersmeet: Resuming from.*left.csv +120 read/s)]);
    expect(outputOf(cwd)).toEqual(outputOf(whole));
  }
});
