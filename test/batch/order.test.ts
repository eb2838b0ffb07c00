import { describe, expect, test } from "vitest";
import { Environment, type EnvironmentOptions, type Source } from "watersmeet";
import { joinOf } from "./build-join.js";
import { bruteForce, isoOf, type Row, type Scenario, scenarioOf } from "./scenario.js";

/** The rows in three partitions. The later ones answer sooner, so the order of reading is not the order of the input. */
function partitioned(rows: Row[]): Source<object> {
  const size = Math.ceil(rows.length / 3);
  return {
    bounded: true,
    partitions: () => ["0", "1", "2"],
    async *read({ partition }) {
      const own = rows.slice(+partition * size, (+partition + 1) * size);
      for (let from = 0; from < own.length; from += 700) {
        if (partition === "0") await new Promise(setImmediate);
        yield { records: own.slice(from, from + 700).map(({ id, key, ns }) => ({ id, key, time: isoOf(ns) })) };
      }
    },
  };
}

async function run(scenario: Scenario, options: EnvironmentOptions) {
  const env = new Environment(options);
  const [left, right] = scenario.sides.map((rows) =>
    env.fromSource<any>(partitioned(rows)).assignTimestampsAndWatermarks({ timestamp: "time" }),
  );
  const join = joinOf(scenario, left, right, "key");
  const stream = join.apply
    ? join.apply((l: any, r: any, { key, window }: any) => {
        expect(key).toBe((l ?? r).key);
        return [l?.id ?? null, r?.id ?? null, window?.start ?? null];
      })
    : join.map(({ id }: any) => [id, null, null]);
  const results: unknown[] = [];
  let diskBytes = 0;
  stream.forEach((result: unknown) => {
    if (results.push(result) === 1) diskBytes = env.status()!.heldBytes.disk;
  });
  const [ledger] = (await env.execute()).joins;
  return { results, ledger, diskBytes, status: env.status()! };
}

describe.each([
  ["in memory", {}],
  ["partitioned to disk", { memoryLimit: 2000 }],
])("%s", (_, options: EnvironmentOptions) => {
  test.each([
    [60, 216],
    [1500, 36],
  ])("joins of up to %i rows give brute force's rows in the order of the left input", async (rows, seeds) => {
    let spills = 0;
    for (let seed = 0; seed < seeds; seed++) {
      const scenario = scenarioOf(seed, rows);
      // With one key, a day's window has too many pairs for a quick test.
      if (rows > 100 && scenario.rule.kind === "calendar") scenario.sides[1].length = 20;
      const expected = bruteForce(scenario);
      const { results, ledger, diskBytes, status } = await run(scenario, options);
      expect(JSON.stringify(results), `seed ${seed}`).toBe(JSON.stringify(expected.results));
      for (const [side, { received, matched, unmatched, held, late }] of [ledger.left, ledger.right].entries()) {
        const { length } = scenario.sides[side];
        expect([received, matched, unmatched, held, late], `seed ${seed}`).toEqual([
          length,
          expected.matched[side],
          length - matched,
          0,
          0,
        ]);
      }
      expect([status.steps[0].held.records, status.heldBytes.disk], `seed ${seed}`).toEqual([0, 0]);
      spills += Number(diskBytes > 0);
    }
    expect(spills > 0).toBe("memoryLimit" in options);
  });
});

test('order: "time" gives the same rows, as time makes them due', async () => {
  const rows = (...times: number[]) => times.map((time) => ({ key: "a", time }));
  const pairsWith = async (order?: "time") => {
    const env = new Environment({ order });
    const [left, right] = [rows(30, 10, 20), rows(31, 11, 99)].map((side) =>
      env.fromData(side).assignTimestampsAndWatermarks({ timestamp: "time" }).keyBy("key"),
    );
    const pairs: string[] = [];
    left
      .intervalJoin(right)
      .between(0, 1)
      .fullOuter()
      .apply((l, r) => `${l?.time} ${r?.time}`)
      .forEach((pair) => pairs.push(pair));
    await env.execute();
    return pairs;
  };
  expect(await pairsWith()).toEqual(["30 31", "10 11", "20 undefined", "undefined 99"]);
  expect(await pairsWith("time")).toEqual(["10 11", "20 undefined", "30 31", "undefined 99"]);
});
