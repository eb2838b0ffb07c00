import fc from "fast-check";
import { DateTime } from "luxon";
import { expect, test } from "vitest";
import { BadRecord, parseTime, UsageError } from "watersmeet";
import { durationMs } from "../../dist/time/duration.js";

const instant = fc.integer({ min: Date.UTC(1980, 0), max: Date.UTC(2100, 0) });
const zone = fc.constantFrom("UTC", "Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe", "Asia/Kathmandu");
const soup = (units: string[], maxLength: number) => fc.string({ unit: fc.constantFrom(...units), maxLength });

function attempt(read: () => number, ...allowed: (new () => Error)[]): number | undefined {
  try {
    return read();
  } catch (error) {
    if (allowed.some((kind) => error instanceof kind)) return undefined;
    throw error;
  }
}

test("reads what Luxon writes", () => {
  fc.assert(
    fc.property(instant, zone, (ms, name) => {
      const time = DateTime.fromMillis(ms, { zone: name, locale: "en-US" });
      for (const text of [time.toISO(), time.toISO({ format: "basic" }), time.toSQL(), `${ms}000`]) {
        expect(parseTime(text)).toBe(ms);
      }
      for (const text of [time.toRFC2822(), time.toHTTP(), time.toFormat("dd/MMM/yyyy:HH:mm:ss ZZZ")]) {
        expect(parseTime(text)).toBe(ms - (ms % 1000));
      }
      const written = time.toFormat("EEE d MMMM yyyy h:mm:ss.SSS a ZZ");
      expect(parseTime(written, { format: "EEE d MMMM yyyy h:mm:ss.SSS a XXX" })).toBe(ms);
    }),
    { seed: 7, numRuns: 300 },
  );
});

test("agrees with Luxon on local times, around clock changes and on days that do not exist", () => {
  const parts = fc.record({
    year: fc.integer({ min: 2022, max: 2025 }),
    month: fc.constantFrom(2, 3, 4, 10, 11),
    day: fc.constantFrom(2, 3, 6, 7, 10, 12, 26, 27, 29, 30, 31),
    hour: fc.nat(3),
    minute: fc.nat(59),
  });
  let unclear = 0;
  fc.assert(
    fc.property(parts, zone, fc.constantFrom("", ":00"), (given, name, seconds) => {
      const [year, month, day, hour, minute] = Object.values(given).map((part) => String(part).padStart(2, "0"));
      const text = `${year}-${month}-${day}T${hour}:${minute}${seconds}`;
      const time = DateTime.fromISO(text, { zone: name });
      const isClear = time.isValid && time.toISO().startsWith(text) && time.getPossibleOffsets().length === 1;
      if (time.isValid && !isClear) unclear++;
      expect(attempt(() => parseTime(text, { zone: name }), BadRecord)).toBe(isClear ? time.toMillis() : undefined);
    }),
    { seed: 8, numRuns: 2000 },
  );
  expect(unclear).toBeGreaterThan(0);
});

test("a damaged time is refused, or read alike by the fast and the general reader and by Luxon", () => {
  const damage = [fc.nat(29), fc.nat(6), soup("0129-:.+TZ é".split(""), 2)] as const;
  fc.assert(
    fc.property(instant, ...damage, (ms, at, cut, added) => {
      const valid = DateTime.fromMillis(ms, { zone: "UTC+2" }).toISO();
      const text = valid.slice(0, at) + added + valid.slice(at + cut);
      // The fast reader remembers the minute that it read last.
      expect(parseTime(valid)).toBe(ms);
      const read = attempt(() => parseTime(text), BadRecord);
      expect(parseTime(valid)).toBe(ms);
      // A space in front keeps a time from the fast reader.
      expect(attempt(() => parseTime(` ${text}`), BadRecord)).toBe(read);
      const theirs = DateTime.fromISO(text, { zone: "UTC" });
      if (read !== undefined && theirs.isValid) expect(Math.floor(read)).toBe(theirs.toMillis());
    }),
    { seed: 9, numRuns: 5000 },
  );
});

test("any pattern is refused, or reads the right day", () => {
  const extra = soup([..."HhmsSaXEq'[](\\*?.-: ".split(""), "''", "HH"], 4);
  fc.assert(
    fc.property(extra, extra, (before, after) => {
      const format = `${before}yyyy-MM-dd${after}`;
      const read = attempt(() => parseTime(`${before}2021-03-26${after}`, { format }), BadRecord, UsageError);
      expect([undefined, Date.UTC(2021, 2, 26)]).toContain(read);
    }),
    { seed: 10, numRuns: 2000 },
  );
});

test("any duration is refused, or is the sum of all its parts", () => {
  const UNITS = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
  fc.assert(
    fc.property(soup([..."0115.,-smhdM".split(""), "ms", "2s", "30m"], 6), (text) => {
      const read = attempt(() => durationMs(text, "test"), UsageError);
      if (read === undefined) return;
      const pieces = text.replace(/^-/, "").split(/([a-z]+)/i);
      let sum = 0;
      for (let at = 1; at < pieces.length; at += 2) sum += Number(pieces[at - 1]) * UNITS[pieces[at]];
      expect(read).toBeCloseTo(text[0] === "-" ? -sum : sum);
      expect(Number(pieces.at(-1))).toBe(0);
    }),
    { seed: 11, numRuns: 3000 },
  );
});
