// A reader remembers the shapes of the times that it has read. It must then give what a fresh reader gives.
import { expect, test } from "vitest";
import { DateTime } from "luxon";
import { TimeReader } from "../../dist/time/parse-time.js";
import { Random } from "../engine/support/random.js";

function outcome(reader: TimeReader, text: string) {
  try {
    return [reader.read(text), reader.nanos, reader.lastHadZone];
  } catch (error) {
    return (error as Error).message;
  }
}

test.each([
  ["dd/MM/yyyy HH:mm:ss.SSS", true],
  ["M/d/yy h:mm a", true],
  ["yyyyMMddHHmmss", true],
  ["dd MMM yyyy HH:mm:ss ZZZ", false],
  ["yyyy/M/d H:mm:ss,SSS'456'", false],
  ["yyyy年M月d日 HH:mm", false],
  ["yyyy-MM-dd'T'HH:mm:ss.SSSZZZ", false],
  ["yyyy-MM-dd", false],
])("times written as %s, some of them damaged", (written, isPattern) => {
  const random = new Random(written.length);
  const options = { zone: "Europe/Berlin", format: isPattern ? written : undefined };
  const used = new TimeReader(options);
  let valid = 0;
  for (let round = 0; round < 1500; round++) {
    const zone = random.pick(["UTC", "Asia/Kolkata", "America/New_York"]);
    const clean = DateTime.fromMillis(1.7e12 + random.int(0, 40_000) * 1_000_003, { zone, locale: "en" }).toFormat(
      written,
    );
    const at = random.int(0, clean.length - 1);
    const text = random.chance(0.3)
      ? clean.slice(0, at) + random.pick(["0", "3", "6", "9", " ", "x"]) + clean.slice(at + 1)
      : clean;
    // The space keeps the fresh reader from its fast paths.
    const expected = outcome(new TimeReader(options), ` ${text}`);
    expect(outcome(used, text), text).toEqual(expected);
    if (Array.isArray(expected)) valid++;
  }
  expect(valid).toBeGreaterThan(1000);
});
