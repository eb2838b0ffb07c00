import { readFileSync } from "node:fs";

export const urlOf = (name: string) => new URL(`parquet/${name}`, import.meta.url);
export const bytesOf = (name: string) => readFileSync(urlOf(name));

const COLUMNS = {
  id: ["a", "b", "a"],
  time: ["2024-03-04T10:00:00.123456789Z", "1969-12-31T23:59:59.999999999Z", "1970-01-01T00:00:00Z"],
  seconds: ["2024-03-04T10:00:00", null, "1970-01-01T00:00:00"],
  flag: [true, null, false],
  i8: [-128, null, 127],
  u16: [65535, null, 0],
  u64: [2n ** 64n - 1n, null, 0],
  half: [1.5, null, -0.25],
  price: ["-1.10", null, "0.00"],
  huge: [`-${"9".repeat(49)}.5`, null, "0.0"],
  day: ["2024-02-29", null, "1970-01-01"],
  clock: ["01:01:01", null, "00:00:00"],
  took: [1500, null, -1],
  view: ["longer than twelve bytes", null, "水"],
  large: ["YWJj", null, ""],
  fixed: ["/wA=", null, "YWI="],
  pair: [
    [1, null],
    [3, 4],
    [5, 6],
  ],
  lists: [[["x", null], [], null], null, []],
  user: [{ id: 1, tags: [true] }, null, { id: null, tags: null }],
  map: [{ 1: 0.1, 2: null }, null, {}],
  nothing: [null, null, null],
};

/** What parquet/make.py puts in the files named pyarrow. */
export const PYARROW_RECORDS = [0, 1, 2].map((row) =>
  Object.fromEntries(Object.entries(COLUMNS).map(([name, values]) => [name, values[row]])),
);
