// DuckDB and Polars, which run from Python. They are installed on first use, since they are large.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type ProcessRun, runProcess } from "./process.js";

const inPeers = (path: string): string => fileURLToPath(new URL(`../../peers/${path}`, import.meta.url));
const PYTHON = inPeers("venv/bin/python");

export function runPeer(peer: "duckdb" | "polars", code: string, folder: string): ProcessRun {
  if (!existsSync(PYTHON)) {
    execFileSync("python3", ["-m", "venv", inPeers("venv")]);
    execFileSync(PYTHON, ["-m", "pip", "install", "--quiet", "-r", inPeers("requirements.txt")]);
  }
  return runProcess(PYTHON, [inPeers("run.py"), peer, code], folder);
}
