import { join } from "node:path";
import { expect, test } from "vitest";
import { query } from "../../files/duckdb.js";
import { runCommand } from "../../support/command.js";
import { tempFolder } from "../../support/folder.js";

const ROWS = 300_000;

// Files of this size are read in pieces whose memory is used again, while the join still holds the rows of the first.
test.each(["csv", "json", "parquet"])(
  "large %s files in partition folders join as they do in DuckDB",
  async (format) => {
    const cwd = tempFolder();
    for (const [side, step] of Object.entries({ left: 1, right: 2 })) {
      const columns = `md5((i * ${step})::text) as id, 1700000000000 + i * ${step} as time, md5(i || '${side}') as note`;
      const rows = `select ${columns}, 'a,' || i * 2 // ${ROWS} as part from range(${ROWS}) r(i)`;
      await query(`copy (${rows}) to '${join(cwd, side)}' (format ${format}, partition_by part)`);
    }
    const flags = "left right --key id --time time --between 0..1s --out out.csv".split(" ");
    const { status, stderr } = await runCommand(["join", ...flags], { cwd });
    expect(status, stderr).toBe(0);

    const [left, right] = ["left", "right"].map((side) => `'${join(cwd, side)}/*/*.${format}'`);
    const digest = (from: string, prefixes: string[]) => {
      const cells = prefixes.flatMap((prefix) =>
        ["id", "time", "note", "part"].map((name) => `${prefix}${name}"::text`),
      );
      return query(`select count(*)::int, bit_xor(hash(${cells.join()}))::text from ${from}`);
    };
    const expected = await digest(`${left} l join ${right} r on l.id = r.id`, ['l."', 'r."']);
    expect(expected).toEqual([[ROWS / 2, expect.any(String)]]);
    expect(await digest(`'${join(cwd, "out.csv")}'`, ['"left.', '"right.'])).toEqual(expected);
  },
);
