// The same joins in TypeScript and in Java, on one local Flink cluster. Each time is the job's, as Flink reports it.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createWriteStream, mkdtempSync, openAsBlob, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs, promisify } from "node:util";
import { bothSides, type Data, type Event } from "../records.js";

const PARALLELISM = 2;
const COMMAND = resolve("dist/cli/main.js");
const PEER = resolve("bench/cluster/peer");

const data: Data = { keys: 50_000, keysInTurn: false, recordsPerMs: 10, disorderMs: 2499, outOfOrdernessMs: 3000 };
const WORKLOADS = [
  { kind: "tumbling", spanMs: 5000, data },
  { kind: "interval", spanMs: 2000, data: { ...data, keys: 250_000, keysInTurn: true } },
];

const { values: options } = parseArgs({
  options: {
    // Each job starts its Node processes afresh, whereas Java's runs in warm JVMs. That weighs on a short job alone.
    records: { type: "string", multiple: true, default: ["3000000", "12000000"] },
    runs: { type: "string", default: "3" },
    flink: { type: "string" },
  },
});
const folder = mkdtempSync(join(tmpdir(), "watersmeet-bench-"));

function* textOf(events: Iterable<Event>): Generator<string> {
  let text = "";
  for (const { key, time, value } of events) {
    text += `${key},${time},${value}\n`;
    if (text.length < 2 ** 20) continue;
    yield text;
    text = "";
  }
  yield text;
}

async function ask<T>(url: string, body?: FormData | string): Promise<T> {
  const response = await fetch(url, { method: body ? "POST" : "GET", body });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}

async function submitJava(flink: string, programArgsList: string[]): Promise<string> {
  const form = new FormData();
  form.set("jarfile", await openAsBlob(join(PEER, "target/peer.jar")), "peer.jar");
  const jar = `${flink}/jars/${(await ask<{ filename: string }>(`${flink}/jars/upload`, form)).filename.split("/").at(-1)}`;
  const settings = JSON.stringify({ entryClass: "ClusterPeer", programArgsList, parallelism: PARALLELISM });
  const { jobid } = await ask<{ jobid: string }>(`${jar}/run`, settings);
  await fetch(jar, { method: "DELETE" });
  return jobid;
}

async function submitTypeScript(flink: string, args: string[]): Promise<string> {
  const flags = ["--flink", flink, "--parallelism", String(PARALLELISM), "--detach"];
  const command = [COMMAND, "run", resolve("bench/cluster/job.ts"), ...flags, "--", ...args];
  return (await promisify(execFile)(process.execPath, command, { cwd: folder })).stdout.trim();
}

async function secondsOf(flink: string, id: string): Promise<number> {
  for (; ; await sleep(500)) {
    const { state, duration } = await ask<{ state: string; duration: number }>(`${flink}/jobs/${id}`);
    if (state === "FINISHED") return duration / 1000;
    if (/FAIL|CANCEL|RESTART/.test(state)) throw new Error(`The job ${id} is ${state}.`);
  }
}

/** The number of rows and their sum. The folder is removed. */
function takeAnswer(out: string): string {
  const rows = readdirSync(out).flatMap((name) => readFileSync(join(out, name), "latin1").split("\n").slice(0, -1));
  rmSync(out, { recursive: true });
  return `${rows.length} rows that add up to ${rows.reduce((sum, row) => sum + Number(row), 0)}`;
}

async function measure(flink: string): Promise<void> {
  for (const records of options.records) await measureSize(flink, Number(records));
}

async function measureSize(flink: string, records: number): Promise<void> {
  console.log(`\n${records} records a side, CSV to files, parallelism ${PARALLELISM}, best of ${options.runs} runs\n`);
  console.log("| Join | TypeScript, records/s | Java, records/s | Ratio |\n| --- | ---: | ---: | ---: |");
  const files = ["left.csv", "right.csv"].map((name) => join(folder, name));
  const out = join(folder, "out");
  for (const { kind, spanMs, data } of WORKLOADS) {
    for (const [side, events] of bothSides(data, records).entries()) {
      await pipeline(textOf(events), createWriteStream(files[side]));
    }
    const args = [kind, String(spanMs), String(data.outOfOrdernessMs), ...files, out];
    const best = [0, 0];
    const answers = new Set<string>();
    for (let run = 0; run < Number(options.runs); run++) {
      for (const [at, submit] of [submitTypeScript, submitJava].entries()) {
        best[at] = Math.max(best[at], (2 * records) / (await secondsOf(flink, await submit(flink, args))));
        answers.add(takeAnswer(out));
      }
    }
    if (answers.size > 1) throw new Error(`The runs of ${kind} disagree: ${[...answers].join("; ")}.`);
    const rates = best.map((rate) => Math.round(rate).toLocaleString("en-US"));
    console.log(`| ${kind} | ${rates.join(" | ")} | ${(best[0] / best[1]).toFixed(2)} |`);
  }
}

async function onOwnCluster(): Promise<void> {
  const command = [COMMAND, "cluster", "--port", "0", "--dir", join(folder, "cluster")];
  const cluster = spawn(process.execPath, command, { stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(cluster, "close");
  try {
    const started = await Promise.race([once(cluster.stdout, "data"), closed.then(() => undefined)]);
    if (!started) throw new Error("The cluster did not start.");
    await measure(String(started[0]).trim());
  } finally {
    cluster.kill();
    await closed;
  }
}

try {
  execFileSync("mvn", ["-B", "-q", "package"], { cwd: PEER, stdio: ["ignore", 2, 2] });
  await (options.flink ? measure(options.flink) : onOwnCluster());
} finally {
  rmSync(folder, { recursive: true, force: true });
}
