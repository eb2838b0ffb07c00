import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { chooseThreads } from "../../dist/cli/threads.js";
import { tempFile } from "../support/folder.js";

const INTERVAL = { between: "0..1s", memoryLimit: "2GB" };
const WINDOW = { tumbling: "1s" };

test.each([
  ["a.csv", 15, WINDOW, 8, 1, false],
  ["a.csv", 16, WINDOW, 8, 2, true],
  ["a.csv", 500, WINDOW, 4, 4, true],
  ["a.csv", 500, WINDOW, 64, 8, true],
  ["a.csv", 500, INTERVAL, 2, 1, true],
  ["a.csv", 500, INTERVAL, 1, 1, true],
  ["a.csv", 500, INTERVAL, 8, 4, true],
  ["a.csv", 500, { ...INTERVAL, memoryLimit: "128MB" }, 2, 2, true],
  ["a.parquet", 100, INTERVAL, 2, 2, true],
  ["a.csv", 500, { ...WINDOW, mode: "streaming" }, 8, 1, false],
])("%s of %i MB twice, with %j on %i cores, takes %i", async (name, megabytes, flags: any, cores, threads, isLarge) => {
  const file = tempFile(name, "");
  truncateSync(file, megabytes * 2 ** 20);
  expect(await chooseThreads([file, file], { out: "-", ...flags }, cores)).toEqual({ threads, isLarge });
});
