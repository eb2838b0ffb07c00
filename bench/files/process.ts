// Times whole processes.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Failure } from "../failure.js";
import { median } from "../measurement.js";

export const COMMAND = fileURLToPath(new URL("../../../dist/cli/main.js", import.meta.url));

const REPORT_PEAK = `import { isMainThread } from "node:worker_threads";
if (isMainThread) process.on("exit", () => console.error("\\n" + process.resourceUsage().maxRSS * 1024));`;

export interface ProcessRun {
  readonly seconds: number;
  readonly peakBytes: number;
  readonly stdout: string;
}

/** The program must end its standard error with its peak memory in bytes. */
export function runProcess(program: string, args: readonly string[], cwd: string): ProcessRun {
  const startMs = performance.now();
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, encoding: "utf8" });
  if (status !== 0) throw new Failure(`${program} ${args.join(" ")} failed:\n${stderr}`);
  return { seconds: (performance.now() - startMs) / 1000, peakBytes: Number(stderr.trim().split("\n").at(-1)), stdout };
}

export function runNode(args: readonly string[], cwd: string): ProcessRun {
  return runProcess(
    process.execPath,
    ["--import", `data:text/javascript,${encodeURIComponent(REPORT_PEAK)}`, ...args],
    cwd,
  );
}

/** Runs the rivals in turns, so that a slow minute of the machine falls on all alike. Gives the medians. */
export function inTurns(runs: number, rivals: readonly (() => ProcessRun)[]): ProcessRun[] {
  const rounds = Array.from({ length: runs }, () => rivals.map((run) => run()));
  return rivals.map((_, rival) => ({
    seconds: median(rounds.map((round) => round[rival].seconds)),
    peakBytes: median(rounds.map((round) => round[rival].peakBytes)),
    stdout: rounds[0][rival].stdout,
  }));
}

export function inTempFolder<T>(work: (folder: string) => T): T {
  const folder = mkdtempSync(join(tmpdir(), "watersmeet-bench-"));
  try {
    return work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
