// The command and job modules, each as a whole process, on files.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runScript } from "../child.js";
import { Failure } from "../failure.js";
import type { Options } from "../options.js";
import { mebibytes, ratio, table } from "../tables.js";
import { COMMAND, inTempFolder, inTurns, type ProcessRun, runNode } from "./process.js";

const DUCKDB = fileURLToPath(new URL("../../duckdb", import.meta.url));
const JSON_JOB = fileURLToPath(new URL("json-job.js", import.meta.url));
const HALVES = fileURLToPath(new URL("halves-child.js", import.meta.url));

type Format = "csv" | "jsonl";

interface Comparison {
  readonly name: string;
  readonly ours: ProcessRun;
  readonly peerName: string;
  readonly peer: ProcessRun;
}

function comparisonTable(comparisons: readonly Comparison[]): string {
  return table(comparisons, [
    ["Whole process", ({ name }) => name],
    ["Seconds", ({ ours }) => ours.seconds.toFixed(2)],
    ["MiB", ({ ours }) => mebibytes(ours.peakBytes)],
    ["Peer", ({ peerName }) => peerName],
    ["Its seconds", ({ peer }) => peer.seconds.toFixed(2)],
    ["Its MiB", ({ peer }) => mebibytes(peer.peakBytes)],
    ["Time ratio", ({ ours, peer }) => ratio(ours.seconds, peer.seconds)],
    ["Memory ratio", ({ ours, peer }) => ratio(ours.peakBytes, peer.peakBytes)],
  ]);
}

function writeInputs(folder: string, format: Format, rows: number, isShuffled = false): string[] {
  console.error(`Writing two ${format} files of ${rows} rows`);
  const paths = ["orders", "payments"].map((name) => join(folder, `${name}.${format}`));
  runScript("files/write-child.js", { paths, rows, isShuffled });
  return paths;
}

function duckdb(statement: string, folder: string): ProcessRun {
  if (!existsSync(join(DUCKDB, "node_modules"))) execSync("npm install --no-package-lock --silent", { cwd: DUCKDB });
  return runNode([join(DUCKDB, "run.mjs"), statement], folder);
}

function ourJoin(folder: string, format: Format, ...flags: string[]): ProcessRun {
  rmSync(join(folder, `ours.${format}`), { force: true });
  const args = `join orders.${format} payments.${format} --key id --time time --between -2s..2s --out ours.${format}`;
  return runNode([COMMAND, ...args.split(" "), ...flags], folder);
}

function theirJoin(folder: string, format: Format): ProcessRun {
  rmSync(join(folder, `theirs.${format}`), { force: true });
  const [columns, time] = format === "csv" ? ["*", "time"] : ['l AS "left", r AS "right"', "time::TIMESTAMP"];
  const within = `r.${time} BETWEEN l.${time} - INTERVAL 2 SECOND AND l.${time} + INTERVAL 2 SECOND`;
  const query = `SELECT ${columns} FROM 'orders.${format}' l JOIN 'payments.${format}' r ON l.id = r.id AND ${within}`;
  return duckdb(`COPY (${query}) TO 'theirs.${format}'`, folder);
}

/** DuckDB reads both outputs, and counts and hashes their pairs. */
function checkSameRows(folder: string, format: Format): void {
  const [ours, theirs] = ["ours", "theirs"].map((who) => {
    const [rows, pair] =
      format === "csv"
        ? [`read_csv('${who}.csv', names = ['a','b','c','d','e','f','g','h'])`, "a, d, e, h"]
        : [`'${who}.jsonl'`, '"left".id, "left".note, "right".id, "right".note'];
    return duckdb(`SELECT count(*), bit_xor(hash(${pair})) FROM ${rows}`, folder).stdout.trim();
  });
  if (ours !== theirs)
    throw new Failure(`On ${format} files our rows and checksum are ${ours}, and DuckDB's ${theirs}.`);
}

export function filesSection({ records, runs }: Options): string {
  const comparisons = (["csv", "jsonl"] as const).flatMap((format) =>
    inTempFolder((folder): Comparison[] => {
      writeInputs(folder, format, Math.ceil(records / 10));
      const [tenth] = inTurns(runs, [() => ourJoin(folder, format)]);
      writeInputs(folder, format, records);
      duckdb("SELECT 1", folder);
      const [inTime, two, ours, peer] = inTurns(runs, [
        () => ourJoin(folder, format, "--order", "time"),
        () => ourJoin(folder, format, "--parallelism", "2"),
        () => ourJoin(folder, format),
        () => theirJoin(folder, format),
      ]);
      checkSameRows(folder, format);
      return [
        { name: format, ours, peerName: "DuckDB", peer },
        { name: `${format}, --parallelism 2`, ours: two, peerName: "DuckDB", peer },
        { name: `${format}, --order time`, ours: inTime, peerName: "DuckDB", peer },
        { name: format, ours, peerName: "a tenth of the rows", peer: tenth },
      ];
    }),
  );
  return comparisonTable(comparisons);
}

export function beyondMemorySection({ records }: Options): string {
  return inTempFolder((folder) => {
    const bytes = writeInputs(folder, "csv", 2 * records, true).reduce((sum, path) => sum + statSync(path).size, 0);
    const [ours, peer] = inTurns(1, [
      () => ourJoin(folder, "csv", "--memory-limit", "128MB"),
      () => theirJoin(folder, "csv"),
    ]);
    checkSameRows(folder, "csv");
    return comparisonTable([
      { name: `${Math.round(bytes / 1e6)} MB shuffled, limit 128MB`, ours, peerName: "DuckDB, no limit", peer },
    ]);
  });
}

export function threadsSection({ records, runs }: Options): string {
  return inTempFolder((folder) => {
    const paths = writeInputs(folder, "jsonl", records);
    const on = (threads: number) => (): ProcessRun =>
      runNode([COMMAND, "run", JSON_JOB, "--parallelism", String(threads), "--", ...paths], folder);
    mkdirSync(join(folder, "half"));
    const halves = writeInputs(join(folder, "half"), "jsonl", Math.ceil(records / 2));
    const [two, one, apart] = inTurns(runs, [on(2), on(1), () => runNode([HALVES, JSON_JOB, ...halves], folder)]);
    if (one.stdout !== two.stdout) throw new Failure(`One thread gave ${one.stdout}, and two gave ${two.stdout}`);
    return comparisonTable([
      { name: "map parses JSON, two threads", ours: two, peerName: "one thread", peer: one },
      { name: "half the input each, no exchange", ours: apart, peerName: "one thread", peer: one },
    ]);
  });
}

export function startSection({ runs }: Options): string {
  return inTempFolder((folder) => {
    writeInputs(folder, "csv", 10);
    const args = "join orders.csv payments.csv --key id --time time --between -5s..5s".split(" ");
    const [ours, peer] = inTurns(runs * 5, [
      () => runNode([COMMAND, ...args], folder),
      () => runNode(["-e", "0"], folder),
    ]);
    if (ours.stdout.split("\n").length !== 11) throw new Failure("The tiny join did not give its ten rows.");
    return comparisonTable([{ name: "a tiny join, to its exit", ours, peerName: "node -e 0", peer }]);
  });
}
