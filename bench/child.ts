import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Failure } from "./failure.js";

/** Returns the JSON on the child's last line. It blocks, so that no two children ever compete for the cores. */
export function runChild(name: string, command: string, args: readonly string[]): unknown {
  const child = spawnSync(command, args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
  if (child.status !== 0) {
    throw new Failure(`${name} failed: ${child.error?.message ?? child.signal ?? `exit status ${child.status}`}.`);
  }
  const output = child.stdout.trim();
  return JSON.parse(output.slice(output.lastIndexOf("\n") + 1));
}

/** Runs a script of this folder. */
export function runScript(script: string, task: object, nodeFlags: readonly string[] = []): unknown {
  const path = fileURLToPath(new URL(script, import.meta.url));
  return runChild(script, process.execPath, [...nodeFlags, path, JSON.stringify(task)]);
}
