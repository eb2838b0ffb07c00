import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCommand, startCommand } from "../../support/command.js";
import { tempFolder } from "../../support/folder.js";
import { listen } from "../../support/listener.js";
import { ask, flink, nextCheckpoint, WAIT, watchPrinted } from "./cluster.js";
import { detached, job, ledgerIn, onFlink, stopped } from "./runs.js";

async function startOnSockets(size: string) {
  const [left, right] = [await listen(), await listen()];
  const printed = watchPrinted();
  const args = ["run", job("live"), ...onFlink(), "--", String(left.port), String(right.port), size];
  return { left, right, printed, ...startCommand(args, { cwd: tempFolder() }) };
}

test("a record is judged by the watermark just before it, and a quiet input stops holding time back", async () => {
  const { left, right, printed, ended } = await startOnSockets("idle");
  await right.client;
  await left.send("a,1\na,10\n");
  await expect.poll(printed, WAIT).toEqual(["a,1 | "]);
  await left.end("a,19\na,20\na,19\n");
  await right.end();
  expect((await ended).status).toBe(0);
  expect(printed().slice(1).sort()).toEqual(["a,10 a,19 | ", "a,19 is behind 19", "a,20 | "]);
});

test("a window in processing time fires by the clock", async () => {
  const { left, printed, child, ended } = await startOnSockets("clock");
  await left.send("a,1\n");
  await expect.poll(printed, WAIT).toEqual(["a,1 | "]);
  child.kill("SIGINT");
  expect(await ended).toMatchObject({
    status: 130,
    stderr: expect.stringContaining("To resume, add --from-savepoint"),
  });
});

test("a job that lacks slots says so, and can be cancelled", async () => {
  const cwd = tempFolder({ left: "", right: "" });
  const started = await runCommand(["run", job("quiet"), ...onFlink(5), "--detach"], { cwd });
  expect(started.stderr).toMatch(/The job needs 5 slots, and the cluster has \d free of 4\./);
  const id = started.stdout.trim();
  const stop = (...flags: string[]) => runCommand(["stop", id, "--flink", flink.url, ...flags], { cwd });
  expect(await stop()).toMatchObject({ status: 1, stderr: expect.stringContaining("did not get the slots") });
  expect(await stop("--cancel")).toMatchObject({ status: 0, stdout: "", stderr: expect.stringContaining("cancelled") });
  expect((await ask(`/jobs/${id}/status`)).status).toBe("CANCELED");
});

test("event time follows the clock through two steps once their inputs are quiet", async () => {
  const printed = watchPrinted();
  await detached(tempFolder({ left: "a,1\nb,2\nc,3\nd,4\n", right: "" }), ["run", job("quiet"), ...onFlink()]);
  await expect.poll(printed, WAIT).toEqual(["4 in all"]);
});

test("a task that has no results does not hold back the new timestamps of the others' results", async () => {
  const cwd = tempFolder({ left: "a,1\n", right: "a,2\na,3\na,12\n" });
  const printed = watchPrinted();
  await detached(cwd, ["run", job("restamped"), ...onFlink(), "--checkpoint-interval", "300ms"]);
  await expect.poll(printed, WAIT).toEqual(["20 30"]);
  appendFileSync(join(cwd, "right"), "a,13\na,25\n");
  await expect.poll(printed, WAIT).toEqual(["20 30", "120 130"]);
});

test("results with new timestamps are united with the same results without, and each holds time back, also after a rescale", async () => {
  const cwd = tempFolder({ left: "a,1\ny,150\n", right: "a,2\na,3\na,120\nz,150\n" });
  const printed = watchPrinted();
  const start = (...flags: string[]) =>
    detached(cwd, ["run", job("restamped"), "--checkpoint-interval", "300ms", ...flags], "mixed");
  const id = await start(...onFlink(2));
  await expect.poll(printed, WAIT).toEqual(["2 3 20 30"]);
  // The new timestamps are far ahead by now, and the window up to 200 must still wait for the old ones.
  await nextCheckpoint(await start(...onFlink(3), "--from-savepoint", await stopped(cwd, id)));
  appendFileSync(join(cwd, "right"), "a,160\nz,5000\n");
  appendFileSync(join(cwd, "left"), "y,5000\n");
  // After the rescale, the other task manager may be the one that prints.
  await expect.poll(() => printed().sort(), WAIT).toEqual(["120 160", "1200", "2 3 20 30"]);
});

test("a savepoint taken at parallelism 1 resumes at 2, with its records, watermarks and ledger", async () => {
  const keys = "abcdefgh".split("");
  const lines = (time: number) => keys.map((key) => `${key},${time}\n`).join("");
  const cwd = tempFolder({ left: lines(1) + lines(11), right: `${lines(2)}z,25\n` });
  const printed = watchPrinted();
  const start = async (size: string, ...flags: string[]) =>
    runCommand(["run", job("live"), "--checkpoint-interval", "200ms", ...flags, "--", "left", "right", size], { cwd });
  const stop = async (id: string) =>
    (await runCommand(["stop", id, "--flink", flink.url, "--ledger", "ledger.json"], { cwd })).stdout.trim();

  const first = (await start("10", ...onFlink(1), "--detach")).stdout.trim();
  await expect.poll(() => printed().length, WAIT).toBe(keys.length);
  const savepoint = await stop(first);
  expect(ledgerIn(cwd).joins[0].left).toMatchObject({ received: 16, matched: 8, held: 8 });

  const changed = await start("20", ...onFlink(2), "--from-savepoint", savepoint);
  expect(changed.stderr).toContain('"coGroup" cannot go on: its window was tumbling 10ms and is now tumbling 20ms.');

  // The right input says no more, so only its restored watermark lets the next window fire.
  appendFileSync(join(cwd, "left"), "a,3\nz,26\n");
  const second = (await start("10", ...onFlink(2), "--detach", "--from-savepoint", savepoint)).stdout.trim();
  await expect.poll(() => printed().length, WAIT).toBe(2 * keys.length + 1);
  await nextCheckpoint(second);
  await stop(second);
  expect(printed().sort()).toEqual(
    [...keys.flatMap((key) => [`${key},1 | ${key},2`, `${key},11 | `]), "a,3 is behind 10"].sort(),
  );
  expect(ledgerIn(cwd).joins[0].left).toMatchObject({ received: 18, matched: 8, unmatched: 8, late: 1, held: 1 });
});

test("an input that had ended before the savepoint neither holds time back nor ends it", async () => {
  const cwd = tempFolder({ left: "a,1\na,10\n", ends: "a,2\na,12\n" });
  const printed = watchPrinted();
  const start = async (...flags: string[]) => {
    const command = ["run", job("live"), ...onFlink(1), "--detach", ...flags, "--", "left", "ends", "10"];
    return (await runCommand(command, { cwd })).stdout.trim();
  };
  const states = async (id: string) => (await ask(`/jobs/${id}`)).vertices.map(({ status }: any) => status);
  const first = await start("--checkpoint-interval", "200ms");
  await expect.poll(() => states(first), WAIT).toContain("FINISHED");
  await expect.poll(printed, WAIT).toEqual(["a,1 | a,2"]);
  const savepoint = (await runCommand(["stop", first, "--flink", flink.url])).stdout.trim();

  const second = await start("--checkpoint-interval", "2s", "--from-savepoint", savepoint);
  await nextCheckpoint(second);
  appendFileSync(join(cwd, "left"), "a,19\na,20\n");
  await expect.poll(printed, WAIT).toEqual(["a,1 | a,2", "a,10 a,19 | a,12"]);
});
