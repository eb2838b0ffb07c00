import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { WatersmeetError } from "watersmeet";
import { csv, everyCut, readPieces } from "./pieces.js";

const textOf = (units: string[], maxLength: number) => fc.string({ unit: fc.constantFrom(...units), maxLength });
const cell = fc.tuple(textOf([...'ab1,;|\t"\n -=\\é水'.split(""), "\r\n", "😀"], 5), fc.boolean());

test("reads what csv-parse reads, wherever the bytes are cut", () => {
  const rows = fc.array(fc.tuple(cell, cell, cell), { maxLength: 4 });
  const forms = [fc.constantFrom(..."\t,;|".split("")), fc.constantFrom("\n", "\r\n"), fc.boolean()] as const;
  fc.assert(
    fc.property(rows, ...forms, (table, delimiter, end, hasLastEnd) => {
      const written = ([text, isQuoted]) =>
        isQuoted || /["\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
      const lines = [["a", "b", "c"], ...table.map((row) => row.map(written))].map((row) => row.join(delimiter));
      const text = lines.join(end) + (hasLastEnd ? end : "");
      const expected = parse<object>(text, { delimiter, columns: true }).filter((row) =>
        /[^ \t]/.test(Object.values(row).join("")),
      );
      for (const pieces of everyCut(text)) {
        const { records, rejected } = readPieces(csv({ rows: { fields: [], quotes: true } }), pieces);
        expect(JSON.stringify([records, rejected])).toBe(JSON.stringify([expected, []]));
      }
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("reads cells of kilobytes, with no separator in them or with nothing else", () => {
  const run = fc.tuple(fc.constantFrom("a", ",", '"', "\r\n", "é"), fc.nat(5000)).map(([unit, n]) => unit.repeat(n));
  const long = fc.array(run, { maxLength: 2 }).map((runs) => runs.join(""));
  const written = (text: string) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  fc.assert(
    fc.property(fc.array(fc.record({ a: fc.constant("x"), b: long, c: long }), { maxLength: 5 }), (rows) => {
      const text = `a,b,c\n${rows.map(({ a, b, c }) => `${[a, b, c].map(written).join()}\n`).join("")}`;
      const { records, rejected } = readPieces(csv({ rows: { fields: [], quotes: true } }), [Buffer.from(text)]);
      expect([records, rejected]).toEqual([rows, []]);
    }),
    { seed: 3, numRuns: 100 },
  );
});

const outcome = (settings, pieces) => {
  try {
    return readPieces(csv(settings), pieces);
  } catch (error) {
    if (error instanceof WatersmeetError) return error.message;
    throw error;
  }
};

test("any text under a header is read, set aside or refused, and none of it is lost", () => {
  const letters = (text: string) => (text.match(/[xé]/g) ?? []).length;
  fc.assert(
    fc.property(textOf('xxé,,"\n\n\r \0'.split(""), 25), fc.constantFrom("a,b\n", "a, b\n"), (body, header) => {
      const whole = outcome({}, [Buffer.from(header + body)]);
      expect(outcome({}, everyCut(header + body).at(-1))).toMatchObject(
        typeof whole === "string" ? whole : { records: whole.records, lines: whole.lines, rejected: whole.rejected },
      );
      if (typeof whole === "string") {
        expect(whole).toContain("never closed");
        return;
      }
      const kept = [...whole.records.flatMap(Object.values), ...whole.rejected.map(({ record }) => record)];
      expect(letters(kept.join(""))).toBe(letters(body));
    }),
    { seed: 2, numRuns: 2000 },
  );
});

test("the search for a header ends the same way wherever the bytes are cut", () => {
  const settings = fc.constantFrom({}, { required: ["k"] }, { columns: ["a", "b"] });
  fc.assert(
    fc.property(textOf([...'kkx,;|\t""\n\n '.split(""), "\r\n", "sep="], 16), settings, (text, given) => {
      expect(outcome(given, everyCut(text).at(-1))).toEqual(outcome(given, [Buffer.from(text)]));
    }),
    { seed: 3, numRuns: 2000 },
  );
});
