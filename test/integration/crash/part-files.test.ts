import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { arrowSink, arrowSource, Environment, parquetSink, parquetSource } from "watersmeet";
import { readAll } from "../../files/read.js";
import { runCommand, startCommand } from "../../support/command.js";
import { tempFolder } from "../../support/folder.js";

const ROWS = 200_000;

test.for([
  { format: "parquet", sink: parquetSink, source: parquetSource, threads: 1 },
  { format: "arrow", sink: arrowSink, source: arrowSource, threads: 2 },
])("a job from $format to $format that is killed writes each row once", async ({ format, sink, source, threads }) => {
  const cwd = tempFolder();
  const env = new Environment();
  const rows = Array.from({ length: ROWS }, (_, id) => ({ id, time: new Date(id * 1000), user: { tags: [`t${id}`] } }));
  env.fromData(rows).sinkTo(sink(join(cwd, "in")));
  await env.execute();

  const line =
    "join in in --key id --time time --between 0..1h --mode streaming --out-of-orderness 0 " +
    `--checkpoint-dir c --checkpoint-interval 20ms --parallelism ${threads} --out out.${format}`;
  const out = join(cwd, `out.${format}`);
  const parts = () => (existsSync(out) ? readdirSync(out).filter((name) => name.startsWith("part-")).length : 0);
  for (let kills = 0; kills < 3; kills++) {
    const before = parts();
    const { child, ended } = startCommand(line.split(" "), { cwd });
    await vi.waitUntil(() => parts() > before, { timeout: 60_000, interval: 5 + kills * 10 });
    child.kill("SIGKILL");
    expect((await ended).signal).toBe("SIGKILL");
  }
  expect((await runCommand(line.split(" "), { cwd })).status).toBe(0);

  const { records } = await readAll(source<any>(out));
  const pairs = records.map((row) => `${row["left.user"].tags[0]} ${row["right.id"]}`);
  expect(pairs.sort().join()).toBe(
    rows
      .map(({ id }) => `t${id} ${id}`)
      .sort()
      .join(),
  );
  expect(readdirSync(out)).toHaveLength(parts());
});
