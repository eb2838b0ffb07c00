// The files that the command writes beside a job's own output.
import { writeFile } from "node:fs/promises";
import { WatersmeetError } from "../index.js";

/** Does nothing without a path. */
export async function writeJsonFile(path: string | undefined, report: object, mode?: number): Promise<void> {
  if (!path) return;
  await writeFile(path, `${JSON.stringify(report, null, 2)}\n`, { mode }).catch((cause: Error) => {
    throw new WatersmeetError(`Cannot write ${path}: ${cause.message}.`, { cause });
  });
}
