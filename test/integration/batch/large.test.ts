import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { checkOrder } from "../../batch/check-order.js";
import { Random } from "../../engine/support/random.js";
import { runCommand } from "../../support/command.js";
import { tempFolder } from "../../support/folder.js";

test("joins of several batches give brute force's rows, in the order of the left input", () => checkOrder(1500, 36));

const random = new Random(1);
const rows = (length: number, line: (n: number, key: string, time: string) => string) =>
  Array.from({ length }, (_, n) => {
    const key = n % 97 === 0 ? "hot" : `k${random.int(0, 20_000)}`;
    return `${line(n, key, new Date(Date.UTC(2024, 0) + random.int(0, 600_000)).toISOString())}\n`;
  }).join("");

// Several threads share a file of this size. Some rows of the folder's files have columns that the others lack.
const FILES = {
  "left.csv": `n,key,time,note\n${rows(70_000, (n, key, time) => `${n},${key},${time},${n % 1000 ? "plain and long" : "=1+1"}`)}`,
  "right.csv": `n,key,time\n${rows(60_000, (n, key, time) => `${n},${key},${time}`)}`,
  ...Object.fromEntries(
    [1, 2, 3].map((part) => [
      `parts/${part}.jsonl`,
      rows(15_000, (n, key, time) =>
        JSON.stringify({ n, key, time, ...(n % 4001 === 4000 && { [`rare${n + part}`]: { part } }) }),
      ),
    ]),
  ),
};

test.each([
  "left.csv right.csv --between -20s..20s --type full --out out.csv",
  "left.csv right.csv --asof 5m --type left --out out.jsonl",
  "parts right.csv --sliding 60s/30s --type full --out out.csv",
  "left.csv parts --session 200ms --type right --select left.n,right.n,window.end --out out.parquet",
  "parts left.csv --tumbling 1m --type anti --out out.jsonl",
])("%s gives one output and one ledger, whatever the threads and the memory", async (line) => {
  const cwd = tempFolder(FILES);
  const outcomes = [];
  for (const resources of ["1", "2", "3", "1 --memory-limit 1MB", "2 --memory-limit 1MB"]) {
    const args = `join ${line} --key key --time time --ledger ledger.json --parallelism ${resources}`.split(" ");
    expect((await runCommand(args, { cwd })).status).toBe(0);
    const output = readFileSync(`${cwd}/${line.split(" ").at(-1)}`);
    outcomes.push([
      createHash("md5").update(output).digest("hex"),
      JSON.parse(readFileSync(`${cwd}/ledger.json`, "utf8")),
    ]);
  }
  expect(outcomes[0][1].sinks[0].written).toBeGreaterThan(10_000);
  expect(outcomes).toEqual(outcomes.map(() => outcomes[0]));
});
