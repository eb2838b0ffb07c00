// The commands and the data that the checkpoints in fixtures/format-1 were recorded with. They must stay as they are.
import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tempFolder } from "../../support/folder.js";

export const START_MS = Date.UTC(2024, 0);
export const range = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);

const words = (line: string) => line.split(" ");
const run = (name: string) => ["run", join(import.meta.dirname, `${name}-job.ts`)];
const STREAMING = "--mode streaming --out-of-orderness 5s";
const TEXT = `join left.csv right.jsonl --key key --time time ${STREAMING}`;
const NO_LETTERS = "--dead-letters /dev/null";

export const COMMANDS = {
  "parquet-command": words(
    `join orders payments.parquet --key key --time time ${STREAMING} --between -4500ms..4500ms --type right ${NO_LETTERS}`,
  ),
  "parquet-library": run("parquet"),
  "clock-command": words(
    `join left.csv right.jsonl --key key --processing-time --tumbling 1h --type full --out out.jsonl ${NO_LETTERS}`,
  ),
  "clock-library": run("clock"),
  "dead-letters": words(`${TEXT} --between -4500ms..4500ms --type left --select l=left.n,r=right.n --out out.csv`),
  "asof-command": words(`${TEXT} --asof 4s --type left --out out.jsonl ${NO_LETTERS}`),
  "window-command": words(
    `${TEXT} --sliding 10s/5s --type full --select start=window.start,left.*,r=right.n,at=right.time,right.user.name ` +
      `--out out.csv ${NO_LETTERS}`,
  ),
  "kafka-command": words(
    "join kafka:///stored-command-left kafka:///stored-command-right --key key --left-time kafka:timestamp " +
      `--right-time time --right-columns key,time,n ${STREAMING} --between -4500ms..4500ms --type left ` +
      "--out kafka:///stored-command-out --dead-letters kafka:///stored-command-letters",
  ),
  "kafka-library": run("kafka"),
  "kafka-committed": run("kafka"),
  "kafka-flink": run("kafka"),
};
export type Fixture = keyof typeof COMMANDS;

/** A new folder with the files of a fixture. */
export function copyOf(fixture: Fixture): string {
  const folder = tempFolder();
  cpSync(join(import.meta.dirname, "..", "fixtures", "format-1", fixture), folder, { recursive: true });
  return folder;
}

export const linesOf = (text: string) => text.split("\n").slice(0, -1);
export const read = (folder: string, name: string) => readFileSync(join(folder, name), "utf8");

/** ISO 8601 with microseconds. No bound or window is so near that cutting them off could change a result. */
export function timeText(ms: number, n: number): string {
  return new Date(ms).toISOString().replace("Z", `${String((n % 9) * 111 + 1).padStart(3, "0")}Z`);
}

export interface Row {
  readonly n: number;
  readonly key: string;
  readonly ms: number;
  readonly time: string;
}

const row = (n: number, key: string, ms: number): Row => ({ n, key, ms, time: timeText(ms, n) });

/** Each side has a row a second, a little out of order. The right side's are a quarter of a second later. */
export const leftRow = (n: number) => row(n, `k${n % 5}`, START_MS + (n - (n % 3) * 2 + 10) * 1000);
export const rightRow = (n: number) => row(n, `k${n % 7}`, START_MS + (n - (n % 2) * 2 + 10) * 1000 + 250);

export const leftLine = ({ key, time, n }: Row) => `${key},${time},${n}`;
export const rightRecord = ({ key, time, n }: Row) => ({ key, time, n, user: { name: `Zoë, ${n}` } });

export function addRows(folder: string, from: number, to: number, lineOf = (n: number) => leftLine(leftRow(n))) {
  if (from === 0) appendFileSync(join(folder, "left.csv"), "key,time,n\n");
  for (const n of range(from, to)) {
    appendFileSync(join(folder, "left.csv"), `${lineOf(n)}\n`);
    appendFileSync(join(folder, "right.jsonl"), `${JSON.stringify(rightRecord(rightRow(n)))}\n`);
  }
}

/** What is wrong with some left rows of the fixture "dead-letters". */
export function faultOf(n: number): "short" | "time" | "late" | undefined {
  if (n % 15 === 0 && n > 0) return "late";
  return n % 10 === 3 ? "short" : n % 10 === 7 ? "time" : undefined;
}

export function faultyLine(n: number): string {
  const left = leftRow(n);
  const lines = { short: `only ${n}`, time: `${left.key},never,${n}`, late: `${left.key},2023-12-31T23:00:00Z,${n}` };
  const fault = faultOf(n);
  return fault ? lines[fault] : leftLine(left);
}

export const isNear = (left: Row, right: Row) => left.key === right.key && Math.abs(left.ms - right.ms) <= 4500;

/** The pairs of a full outer join, by brute force. */
export function fullJoin<L, R>(lefts: L[], rights: R[], matches: (left: L, right: R) => boolean) {
  const pairs: [L | null, R | null][] = [];
  for (const left of lefts) {
    const partners = rights.filter((right) => matches(left, right));
    for (const right of partners.length > 0 ? partners : [null]) pairs.push([left, right]);
  }
  for (const right of rights) if (!lefts.some((left) => matches(left, right))) pairs.push([null, right]);
  return pairs;
}

/** The ledger of a join that gave these pairs, and has nothing held or late. */
export function sidesOf(pairs: [unknown, unknown][]) {
  const sideOf = (side: number) => {
    const count = (some: unknown[][]) => new Set(some.flatMap((pair) => pair[side] ?? [])).size;
    const [received, matched] = [count(pairs), count(pairs.filter(([left, right]) => left && right))];
    return { received, matched, unmatched: received - matched, held: 0, late: 0, partlyLate: 0 };
  };
  return { left: sideOf(0), right: sideOf(1) };
}
