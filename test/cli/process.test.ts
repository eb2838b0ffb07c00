import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { runCommand, startCommand } from "../support/command.js";
import { jsonLines, tempFolder } from "../support/folder.js";

const JOIN = "--key k --time t --between 0..0";

test.each(["--help", "join --help", "run --help"])("%s leads with examples", async (line) => {
  expect(await runCommand(line.split(" "))).toMatchObject({ status: 0, stdout: expect.stringMatching(/^Examples:/) });
});

test("a pipe is live unless --mode batch, and the machine's zone plays no part", async () => {
  const cwd = tempFolder({ r: "k,t\na,1709546400\n" });
  const options = { cwd, input: gzipSync("k,t\na,2024-03-04 10:00\n"), env: { TZ: "Asia/Tokyo" } };
  const run = (flags) => runCommand(`join - r ${JOIN}${flags}`.split(" "), options);
  const [refused, ...joined] = await Promise.all(["", " --mode batch", " --out-of-orderness 0"].map(run));
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("--out-of-orderness") });
  for (const { status, stdout } of joined) expect([status, jsonLines(stdout).length]).toEqual([0, 1]);
});

test("a reader that goes away, as head does, ends it quietly", async () => {
  const cwd = tempFolder({ a: `k,t\n${"a,1709546400\n".repeat(3000)}`, ledger: "an earlier run's" });
  const { child, shows, ended } = startCommand(`join a a ${JOIN} --ledger ledger`.split(" "), { cwd });
  await shows("\n");
  child.stdout.destroy();
  expect(await ended).toMatchObject({ status: 0, stderr: "" });
  expect(JSON.parse(readFileSync(`${cwd}/ledger`, "utf8")).sources[1].read).toBe(3000);
});
