import { expect, test } from "vitest";
import { Environment } from "watersmeet";
import { checkOrder } from "./check-order.js";

test("every kind and type of join gives brute force's rows, in the order of the left input", () => checkOrder(60, 144));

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
