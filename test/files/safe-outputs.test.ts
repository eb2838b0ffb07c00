// No sink, resume or rotation destroys an input or an output.
import { execFileSync } from "node:child_process";
import fs, {
  appendFileSync,
  existsSync,
  linkSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { readFile } from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import {
  BadRecord,
  channel,
  csvSink,
  Environment,
  type EnvironmentOptions,
  jsonSink,
  jsonSource,
  parquetSink,
  type Sink,
  sinkFor,
  type Source,
} from "watersmeet";
import { skipSyncs } from "../checkpoints/support/stepwise.js";
import { join as joinCommand } from "../cli/in-process.js";
import { jsonLines, tempFolder } from "../support/folder.js";

beforeEach(skipSyncs);

const ROW = '{"k":"a","t":"2024-01-01T00:00:00Z"}\n';
const textOf = (file: string) => String(file.endsWith(".gz") ? gunzipSync(readFileSync(file)) : readFileSync(file));

function copy(source: Source<any>, sinks: Sink<any>[], options: EnvironmentOptions = {}, signal?: AbortSignal) {
  const env = new Environment({ mode: "streaming", onNotice: () => {}, ...options });
  const stream = env.fromSource(source);
  for (const sink of sinks) stream.sinkTo(sink);
  return env.execute({ signal });
}

/** A job over a channel. The record "crash" ends it without a checkpoint, and one that starts with "bad" is set aside. */
function liveJob(folder: string, sink: Sink<any>, options: EnvironmentOptions = {}) {
  const input = channel<any>();
  const notices: string[] = [];
  const env = new Environment({
    checkpoints: { dir: join(folder, "c"), interval: "1h" },
    deadLetters: join(folder, "letters"),
    onNotice: (notice) => notices.push(notice),
    ...options,
  });
  const check = (record: unknown) => {
    if (record === "crash") throw new Error("crash");
    if (typeof record === "string" && record.startsWith("bad")) throw new BadRecord("bad");
    return record;
  };
  env.fromSource(input).map(check).sinkTo(sink);
  const controller = new AbortController();
  const ended = env.execute(controller).catch((error) => error);
  const send = async (...records: unknown[]) => {
    for (const record of records) await input.send(record).catch(() => {});
  };
  const stop = async (...records: unknown[]) => {
    await send(...records);
    controller.abort("stop");
    return ended;
  };
  return { send, stop, notices };
}

describe("before anything is written, a job is refused", () => {
  test.each([
    ["in/a.jsonl", "in/a.jsonl", "also an input"],
    ["in/a.jsonl", "soft.jsonl", "also an input"],
    ["in/a.jsonl", "hard.jsonl", "also an input"],
    ["in", "hard.jsonl", "also an input"],
    ["in/a.jsonl", "new/../in/a.jsonl", "also an input"],
    ["in/a.jsonl", "new/../soft.jsonl", "also an input"],
    ["in/a.jsonl", "far/linked/new/../../in/a.jsonl", "also an input"],
    ["in", "new/../hard.jsonl", "also an input"],
    ["in", "far/linked/../in/new.jsonl", "in an input folder"],
    ["in", "linked/new.jsonl", "in an input folder"],
    ["in", "dangling.jsonl", "in an input folder"],
    ["in/*.jsonl", "in/new.jsonl", "among the files that an input lists"],
    ["linked/*.jsonl", "in/new.jsonl", "among the files that an input lists"],
    ["in/**/*.jsonl", "in/new/deep/out.jsonl", "among the files that an input lists"],
    ["in/**/{a,part}*", "in/out.parquet", "among the files that an input lists"],
  ])("that reads %s and writes %s", async (input, output, message) => {
    const folder = tempFolder({ "in/a.jsonl": ROW, "far/other": "" });
    const at = (name: string) => `${folder}/${name}`;
    symlinkSync("../in", at("far/linked"));
    symlinkSync("in/a.jsonl", at("soft.jsonl"));
    symlinkSync("in/new.jsonl", at("dangling.jsonl"));
    symlinkSync("in", at("linked"));
    linkSync(at("in/a.jsonl"), at("hard.jsonl"));
    await expect(copy(jsonSource(at(input)), [sinkFor(at(output))])).rejects.toThrow(message);
    expect([readdirSync(at("in")), textOf(at("in/a.jsonl"))]).toEqual([["a.jsonl"], ROW]);
  });

  test.each([
    ["../../out", "a folder"],
    ["../../out/new.jsonl", "the file"],
  ])("whose input has, deep down, the link %s to %s that it writes", async (target) => {
    const folder = tempFolder({ "in/deep/a.jsonl": ROW, "out/old.jsonl": ROW });
    symlinkSync(target, join(folder, "in/deep/link"));
    const job = copy(jsonSource(join(folder, "in")), [jsonSink(join(folder, "out/new.jsonl"))]);
    await expect(job).rejects.toThrow("among the files that an input lists");
  });

  test("whose checkpoints or dead letters it would read, but not if the input passes them over", async () => {
    const folder = tempFolder({ "a.jsonl": ROW });
    const run = (input: string, options: EnvironmentOptions, output = join(tempFolder(), "out")) =>
      copy(jsonSource(join(folder, input)), [jsonSink(output)], options);
    await expect(run("", { checkpoints: { dir: join(folder, "c") } })).rejects.toThrow("would be read as input");
    await expect(run("*.jsonl", { deadLetters: join(folder, "bad.jsonl") })).rejects.toThrow("among the files");
    await run("", { checkpoints: { dir: join(folder, "_c") } });
    await run("*.jsonl", {}, join(folder, "out.json"));
    await run("", { deadLetters: join(folder, ".bad") }, join(folder, "_c/out.json"));
    expect(readdirSync(folder).sort()).toEqual(["_c", "a.jsonl", "out.json"]);
  });

  test("whose two sinks are one file under two names", async () => {
    const folder = tempFolder({ "a.jsonl": ROW });
    symlinkSync("out", join(folder, "link"));
    const sinks = ["out", "link"].map((name) => jsonSink(join(folder, name)));
    await expect(copy(jsonSource(join(folder, "a.jsonl")), sinks)).rejects.toThrow("Two sinks write");
  });

  test.each([
    ...["checkpoint-dir", "temp-dir", "dead-letters", "ledger"].map((flag) => [
      `--${flag} s3://u:secret@b/x`,
      "is a URL",
    ]),
    ...["avro", "orc", "xml", "h5", "avro.gz"].map((ending) => [`--out x.${ending}`, "cannot write"]),
    ...["zst", "bz2", "lz4", "xz"].map((ending) => [`--out x.csv.${ending}`, "only with gzip"]),
    ["--out x.zst --out-format parquet", "only with gzip"],
    ["--dead-letters x.jsonl.zst", "only with gzip"],
  ])("that has %s", async (flags, message) => {
    const { status, stderr, names } = await joinCommand(`a a --key k --time t --tumbling 1m ${flags}`, { a: ROW });
    expect([status, names(), stderr.includes("secret")]).toEqual([2, ["a"], false]);
    expect(stderr).toContain(message);
  });

  test("that gives the library a URL for a path", async () => {
    const source = { bounded: true, read: () => [{ records: [1] }] };
    for (const url of ["s3://bucket/x", join("gs://bucket", "x"), new URL("hdfs://host/x")]) {
      await expect(copy(source, [jsonSink(url)])).rejects.toThrow("is a URL");
      await expect(copy(jsonSource(url), [jsonSink("/dev/null")])).rejects.toThrow("is a URL");
      await expect(copy(source, [jsonSink("/dev/null")], { checkpoints: { dir: url } })).rejects.toThrow("is a URL");
    }
    expect(() => csvSink("x.csv.zst")).toThrow("only with gzip");
  });
});

describe("an output that is touched while its job runs", () => {
  test.each<[string, (file: string) => void, string, boolean]>([
    ["renamed", (file) => renameSync(file, `${file}.1`), "moved or deleted", true],
    ["replaced", (file) => [rmSync(file), writeFileSync(file, "9\n")], "moved or deleted", true],
    ["appended to", (file) => appendFileSync(file, "9\n"), "added to by another program", true],
    ["truncated", (file) => truncateSync(file), "cut short", true],
    ["truncated", (file) => truncateSync(file), "cut short", false],
    ["deleted", (file) => rmSync(file), "moved or deleted", false],
  ])("stops it when %s", async (_, touch, cause, checkpoints) => {
    const folder = tempFolder();
    const out = join(folder, "out");
    const job = liveJob(folder, jsonSink(out), checkpoints ? {} : { checkpoints: undefined });
    await job.send(1);
    touch(out);
    expect((await job.stop(2)).message).toContain(`${out} was ${cause} while the job wrote it`);
    expect(existsSync(out) ? textOf(out) : "").not.toMatch(/[\0 2]/);
  });

  test("is missed at the next checkpoint, though no row comes, and no resume pads it", async () => {
    const folder = tempFolder();
    const out = join(folder, "out");
    await liveJob(folder, jsonSink(out)).stop(1);
    const job = liveJob(folder, jsonSink(out));
    await job.send(2);
    renameSync(out, `${out}.1`);
    writeFileSync(out, "");
    expect((await job.stop()).message).toContain("moved or deleted");
    expect((await liveJob(folder, jsonSink(out)).stop(3)).message).toContain("is missing, shorter");
    expect(textOf(out)).toBe("");
  });

  test("may be a folder whose committed parts are moved away, also between runs", async () => {
    const folder = tempFolder();
    const out = join(folder, "out.parquet");
    await liveJob(folder, parquetSink(out)).stop({ a: 1 });
    const job = liveJob(folder, parquetSink(out));
    await job.send({ a: 2 });
    rmSync(join(out, "part-00000000.parquet"));
    expect(await job.stop()).toBe("stop");
    rmSync(join(out, "part-00000001.parquet"));
    expect(await liveJob(folder, parquetSink(out)).stop({ a: 3 })).toBe("stop");
    expect(readdirSync(out)).toEqual(["part-00000002.parquet"]);
  });

  test("stops its resume if it is a folder that has lost a part before its commit", async () => {
    const folder = tempFolder();
    const out = join(folder, "out.parquet");
    const sink = parquetSink(out);
    const commit = (prepared: any) =>
      prepared.parts > 0 ? Promise.reject(new Error("crash")) : sink.commit!(prepared);
    await liveJob(folder, { ...sink, commit }).stop({ a: 1 });
    rmSync(join(out, ".part-00000000.parquet.pending"));
    expect((await liveJob(folder, parquetSink(out)).stop({ a: 2 })).message).toContain(
      "part-00000000.parquet is missing",
    );
  });
});

test.each([
  ["batch", "out.jsonl"],
  ["batch", "out.parquet"],
  ["streaming", "out.csv"],
  ["streaming", "out.parquet"],
] as const)("in %s mode, a finished job is refused once %s is edited or deleted", async (mode, name) => {
  const folder = tempFolder({ "in.jsonl": ROW.repeat(1000) });
  const out = join(folder, name);
  const run = () =>
    copy(jsonSource(join(folder, "in.jsonl")), [sinkFor(out)], { mode, checkpoints: { dir: join(folder, "c") } });
  await run();
  await run();
  if (mode === "batch" || name === "out.csv") {
    writeFileSync(out, readFileSync(out).fill("?", 9, 10));
    await expect(run()).rejects.toThrow("other than at the checkpoint");
  }
  rmSync(out, { recursive: true });
  await expect(run()).rejects.toThrow("is missing");
});

describe("after a crash, with a source that cannot replay,", () => {
  const member = gzipSync("half\n".repeat(100));

  test.each([
    ["out.jsonl", '{"a":"ha', '{"a":1}\n{"a":2}\n{"a":3}\n'],
    ["out.csv", '"half\nof a cell', "a\n1\n2\n3\n"],
    ["out.csv.gz", member.subarray(0, 4), "a\n1\n2\n3\n"],
    ["out.csv.gz", member.subarray(0, 14), "a\n1\n2\n3\n"],
    ["out.csv.gz", member.subarray(0, -1), "a\n1\n2\n3\n"],
    ["out.csv.gz", "", "a\n1\n2\n3\n"],
  ])("%s keeps its whole rows, and the dead letters theirs", async (name, half, expected) => {
    const folder = tempFolder();
    const out = join(folder, name);
    await liveJob(folder, sinkFor(out)).stop({ a: 1 }, "bad 1", { a: 2 }, "crash");
    appendFileSync(out, half);
    const resumed = liveJob(folder, sinkFor(out));
    expect(await resumed.stop({ a: 3 }, "bad 2")).toBe("stop");
    expect(textOf(out)).toBe(expected);
    expect(jsonLines(textOf(join(folder, "letters"))).map(({ record }) => record)).toEqual(["bad 1", "bad 2"]);
    expect(resumed.notices).toContainEqual(expect.stringContaining("is read again from its log"));
  });

  test("CSV keeps a header that has grown since, and rows without one get none", async () => {
    const folder = tempFolder();
    const run = (name: string, ...records: unknown[]) => {
      const checkpoints = { dir: join(folder, `${name}-c`), interval: "1h" };
      return liveJob(folder, csvSink(join(folder, name)), { checkpoints }).stop(...records);
    };
    await run("named", { a: 1 });
    await run("named", { a: 2, "=b": 2 }, "crash");
    await run("named", { a: 3 }, "crash");
    await run("named", { a: 4, "=b": 4, c: 4 });
    await run("named", { a: 5 });
    expect(textOf(join(folder, "named"))).toBe("a,'=b,c\n1,,\n2,2,\n3,,\n4,4,4\n5,,\n");
    await run("arrays", [1, 2], "crash");
    await run("arrays", [3]);
    expect(textOf(join(folder, "arrays"))).toBe("1,2\n3\n");
  });

  test("a sink beside it, whose own live source has positions, still has each row once", async () => {
    const folder = tempFolder();
    const run = (crashes: boolean) => {
      const env = new Environment({ checkpoints: { dir: join(folder, "c"), interval: "1h" }, onNotice: () => {} });
      function* read({ position = 0 }) {
        for (let at = position; at < 3; at++) yield { records: [at], position: at + 1 };
        if (crashes) throw new Error("crash");
      }
      env.fromSource({ read }).sinkTo(jsonSink(join(folder, "out")));
      env.fromSource({ read: () => [] }).sinkTo(jsonSink(join(folder, "other")));
      return env.execute();
    };
    await expect(run(true)).rejects.toThrow("crash");
    await run(false);
    expect(textOf(join(folder, "out"))).toBe("0\n1\n2\n");
  });
});

describe("a dead-letter file", () => {
  const recordsIn = (file: string) => jsonLines(textOf(file)).map(({ record }) => record);
  const WHOLE = '{"kind":"bad","record":"earlier"}';

  test.each([WHOLE.slice(0, 20), WHOLE])(
    "that another job left at %s keeps that, on a line of its own",
    async (last) => {
      const folder = tempFolder({ letters: last });
      await liveJob(folder, jsonSink("/dev/null")).stop("bad 1");
      const [first, second] = textOf(join(folder, "letters")).split("\n");
      expect([first, JSON.parse(second).record]).toEqual([last, "bad 1"]);
    },
  );

  const ZIPPED = gzipSync(`${WHOLE}\n`.repeat(1000));

  test.each([
    ["is cut short", ZIPPED.subarray(0, -3)],
    ["is damaged", Buffer.from(ZIPPED).fill(255, 10, 20)],
    ["is one byte", ZIPPED.subarray(0, 1)],
  ])("whose gzip %s is refused, and left as it is", async (_, bytes) => {
    const file = join(tempFolder({ "letters.gz": bytes }), "letters.gz");
    const job = liveJob(tempFolder(), jsonSink("/dev/null"), { deadLetters: file });
    expect((await job.stop("bad 1")).message).toContain("letters.gz is not whole gzip");
    expect(readFileSync(file)).toEqual(bytes);
  });

  test.each(["letters", "letters.gz"])(
    "named %s has the half letter that its own job's crash left whole again",
    async (name) => {
      const folder = tempFolder();
      const deadLetters = join(folder, name);
      writeFileSync(deadLetters, name === "letters" ? `${WHOLE}\n` : gzipSync(`${WHOLE}\n`));
      await liveJob(folder, jsonSink("/dev/null"), { deadLetters }).stop("bad 1", "bad 2", "crash");
      truncateSync(deadLetters, readFileSync(deadLetters).length - 3);
      await liveJob(folder, jsonSink("/dev/null"), { deadLetters }).stop("bad 3");
      expect(recordsIn(deadLetters)).toEqual(["earlier", "bad 1", "bad 2", "bad 3"]);
    },
  );

  test("that is rotated or deleted is made again", async () => {
    const folder = tempFolder();
    const file = join(folder, "letters");
    const job = liveJob(folder, jsonSink("/dev/null"));
    await job.send("bad 1");
    renameSync(file, `${file}.1`);
    await job.send("bad 2");
    rmSync(file);
    await job.stop("bad 3");
    expect([recordsIn(`${file}.1`), recordsIn(file)]).toEqual([["bad 1"], ["bad 3"]]);
  });
});

test.runIf(process.platform === "linux")("no file is renamed onto an open one, which Windows refuses", async () => {
  const { rename } = fs.promises;
  const openFiles = () =>
    readdirSync("/proc/self/fd")
      .map((fd) => `/proc/self/fd/${fd}`)
      .filter((fd) => existsSync(fd))
      .map((fd) => readlinkSync(fd));
  const spy = vi.spyOn(fs.promises, "rename").mockImplementation(async (from, to) => {
    if (openFiles().includes(String(to))) throw new Error("EPERM");
    return rename(from, to);
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
  const long = "x".repeat(100_000);
  for (const mode of ["batch", "streaming"] as const) {
    const out = join(tempFolder(), "out.csv");
    await copy(
      { bounded: true, read: () => [{ records: [{ a: long }] }, { records: [{ a: 1, b: 1 }] }] },
      [csvSink(out)],
      { mode },
    );
    expect(textOf(out)).toBe(`a,b\n${long},\n1,1\n`);
  }
  expect(spy).toHaveBeenCalledTimes(3);
});

test.skipIf(process.platform === "win32")("a named pipe gets all rows, however late its reader comes", async () => {
  const pipe = join(tempFolder(), "pipe");
  execFileSync("mkfifo", [pipe]);
  const records = Array.from({ length: 50_000 }, (_, at) => at);
  const written = copy({ bounded: true, read: () => [{ records }] }, [jsonSink(pipe)]);
  expect(jsonLines(await readFile(pipe, "utf8"))).toEqual(records);
  await written;
});
