// Times finer than a millisecond. The property tests of the engine check the joins' rows against brute force.
import { describe, expect, test } from "vitest";
import { type DeadLetter, Environment, parseTime, tumbling, UsageError, type Verdict } from "watersmeet";
import { TimeReader, type TimeOptions } from "../../dist/time/parse-time.js";
import { Random } from "../engine/support/random.js";
import { all, at, COUNT, pair, twoInputs } from "../engine/support/timeline.js";

const AT = Date.UTC(2021, 2, 26, 12, 9);

function read(time: unknown, options: TimeOptions = {}): [number, number] {
  const reader = new TimeReader(options);
  reader.nanos = -1;
  return [reader.read(time), reader.nanos];
}

test("every form of a time keeps its nanoseconds, on the fast path and off it", () => {
  const random = new Random(1);
  for (let round = 0; round < 300; round++) {
    const digits = random.int(1, 9);
    const fraction = String(random.int(0, 10 ** digits - 1)).padStart(digits, "0");
    const nine = fraction.padEnd(9, "0");
    const expected = [AT + Number(nine.slice(0, 3)), Number(nine.slice(3))];
    const seconds = AT / 1000;
    for (const text of [
      `2021-03-26T12:09:00.${fraction}Z`,
      `2021-03-26 20:09:00.${fraction}+08:00`,
      `2021/03/26 12:09:00,${fraction}`,
      `${seconds}.${fraction}`,
      `${seconds}${nine.slice(0, 3)}.${nine.slice(3)}`,
      `${seconds}${nine.slice(0, 6)}.${nine.slice(6)}`,
      `${seconds}${nine}`,
    ]) {
      expect([read(text), read(` ${text}`)], text).toEqual([expected, expected]);
    }
    expect(read(`26.03.2021 12:09:00.${nine}`, { format: "dd.MM.yyyy HH:mm:ss.SSSSSSSSS" })).toEqual(expected);
    expect(read({ epochNanoseconds: BigInt(seconds + nine) })).toEqual(expected);
  }
  expect(read(new Date(AT))).toEqual([AT, 0]);
  expect(read("-1", { unit: "ns" })).toEqual([-1, 999_999]);
  expect(parseTime("2021-03-26T12:09:00.000123999Z")).toBe(AT + 0.123);
});

/** The whole milliseconds that the records get, and the reasons for those that are set aside. */
async function timesOf(times: unknown[], timestamp: any, onNotice: any = () => {}) {
  const letters: DeadLetter[] = [];
  const env = new Environment({ mode: "streaming", onNotice, deadLetters: (letter) => letters.push(letter) });
  const stamped = env
    .fromData(times.map((time) => ({ key: 1, time })))
    .assignTimestampsAndWatermarks({ timestamp, outOfOrderness: 0 })
    .keyBy("key")
    .process({ onRecord: (_, ctx) => [ctx.timestamp] });
  return [...(await all(stamped)), ...letters.map(({ reason }) => reason)];
}

describe("a number", () => {
  const byFunction = ({ time }) => time;
  const WEEK = 7 * 86_400_000;

  test("in a named field is read in the unit that its size shows", async () => {
    const times = [0, AT / 1000, AT, AT * 1000, BigInt(AT) * 1_000_000n, 5];
    expect(await timesOf(times, "time")).toEqual([0, AT, AT, AT, AT, 5]);
    expect(await timesOf([WEEK], { field: "time", unit: "ms" })).toEqual([WEEK]);
    expect(await timesOf([5], { field: "time", unit: "auto" })).toEqual([expect.stringContaining("show its unit")]);
  });

  test.each(["time", byFunction])(
    "stays milliseconds in an input that starts small, or before 1980",
    async (timestamp) => {
      for (const times of [
        [-5, 0, 1000, WEEK, AT],
        [Date.UTC(1975, 0), Date.UTC(1970, 1), Date.UTC(1960, 0)],
      ]) {
        expect(await timesOf(times, timestamp)).toEqual(times);
      }
    },
  );

  test.each([1, 20_250_101])("of epoch seconds is not taken for milliseconds after a stray %i", async (stray) => {
    const times = [stray, AT / 1000, AT / 1000 + 1];
    const refused = expect.stringContaining("not milliseconds");
    expect(await timesOf(times, "time")).toEqual([stray, AT, AT + 1000]);
    expect(await timesOf(times, byFunction)).toEqual([stray, refused, refused]);
  });

  test.each([
    [[1000, WEEK, WEEK + 1], "for milliseconds"],
    [[300_000_000, AT / 1000], "for milliseconds"],
    [[1, AT / 1000], "for seconds"],
    [[AT / 1000, 1, AT / 1000], undefined],
    [[0, 1000, AT], undefined],
  ])("whose unit was a guess is never taken in silence: %j", async (times, taken) => {
    const notices: string[] = [];
    await timesOf(times, "time", (notice) => notices.push(notice));
    expect(notices).toEqual(taken ? [expect.stringContaining(taken)] : []);
  });

  test.each([
    [AT / 1000, "s"],
    [AT * 1000, "us"],
    [BigInt(AT) * 1_000_000n, "ns"],
  ])("from a function stops the job if the first is %s, and is bad data if a later one is", async (time, unit) => {
    const stopped = timesOf([time], byFunction);
    await expect(stopped).rejects.toThrow(UsageError);
    await expect(stopped).rejects.toThrow(`unit: "${unit}"`);
    expect(await timesOf([AT, time], byFunction)).toEqual([AT, expect.stringContaining("not milliseconds")]);
  });
});

test("a function's fractions count to the microsecond, and a result carries its time on", async () => {
  const env = new Environment();
  const side = (...times: number[]) =>
    env.fromData(times.map((time) => at("a", time))).assignTimestampsAndWatermarks({ timestamp: (e) => AT + e.time });
  const carried = side(0.3)
    .map((event) => event)
    .flatMap((event) => [event])
    .mapAsync(async (event) => event)
    .keyBy("key")
    .process({ onRecord: (event) => [event] });
  const joined = carried
    .keyBy("key")
    .intervalJoin(side(0.299, 0.3, 0.301, 0.302).keyBy("key"))
    .between(0, "1us");
  expect(await all(joined.apply(pair))).toEqual(["a0.3 a0.3", "a0.3 a0.301"]);
});

test("process sees a batch in exact time order", async () => {
  const seen = new Environment()
    .fromData([1.5, 1.25, 0.75, 1].map((time) => at("a", time)))
    .assignTimestampsAndWatermarks({ timestamp: "time" })
    .keyBy("key")
    .process({ onRecord: ({ time }, { timestamp }) => [`${time} in ${timestamp}`] });
  expect(await all(seen)).toEqual(["0.75 in 0", "1 in 1", "1.25 in 1", "1.5 in 1"]);
});

test("a row that waits for a partner 1 ms longer, because of its fraction, is not late for a window", async () => {
  const { job, left, right, interval } = twoInputs();
  const rows = job.collect(
    interval(0, 5).upperBoundExclusive().anti().keyBy("key").window(tumbling(10)).aggregate(COUNT),
  );
  await left.send(at("a", 9.5));
  for (let time = 10; time < 20; time++) await Promise.all([left, right].map((side) => side.send(at("b", time))));
  expect(rows).toEqual([[0, 10, 1]]);
});

test("a hot key has each version of one millisecond for the left record that needs it", async () => {
  const count = 20_000;
  const env = new Environment({ mode: "streaming" });
  const side = (offset: number) =>
    env
      .fromData(Array.from({ length: count }, (_, n) => at("a", ((n * 7919) % count) * 2 + offset)))
      .assignTimestampsAndWatermarks({ timestamp: { field: "time", unit: "ns" }, outOfOrderness: 0 })
      .keyBy("key");
  const ages = side(1)
    .asofJoin(side(0))
    .apply((left, right) => left.time - right.time);
  expect(await all(ages)).toEqual(new Array(count).fill(1));
});

test.each(["batch", "streaming"] as const)("a verdict tells a miss of 300 us, in %s mode", async (mode) => {
  const verdicts: Verdict[] = [];
  const env = new Environment({ mode, explain: "a", onVerdict: (verdict) => verdicts.push(verdict) });
  const side = (time: string) =>
    env
      .fromData([{ key: "a", time }])
      .assignTimestampsAndWatermarks({ timestamp: "time", outOfOrderness: 0 })
      .keyBy("key");
  await all(side("2021-03-26T12:09:00.0001Z").intervalJoin(side("2021-03-26T12:09:01.0004Z")).between(0, "1s").pairs());
  expect(verdicts.findLast(({ side }) => side === "left")).toMatchObject({
    timestamp: AT,
    nanos: 100_000,
    byMs: 0.3,
    text: expect.stringContaining("at 2021-03-26T12:09:01.000400Z, missed the upper bound by 300 us."),
  });
});

test("only the bounds of a join may be finer than a millisecond", () => {
  expect(tumbling("2000us")).toEqual(tumbling(2));
  expect(() => tumbling("1500us")).toThrow("The window size must be whole milliseconds, but is 1500us.");
  expect(() => twoInputs({ time: { outOfOrderness: 0.5 } })).toThrow("outOfOrderness must be whole milliseconds");
  const { l, r } = twoInputs();
  const join = l.keyBy("key").intervalJoin(r.keyBy("key"));
  expect(() => join.between("2ns", "1ns")).toThrow("wrong order");
  expect(() => join.between(0, "0.5ns")).toThrow("not a duration");
});
