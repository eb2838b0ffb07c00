// Fields in place of closures: select, pairs, asText, paths and named timestamps.
import { expect, test } from "vitest";
import { asText, csvSource, Environment, jsonSource, type Stream, tumbling } from "watersmeet";
import { tempFile } from "../support/folder.js";

const ORDERS = "id,day,clock\n1,14.03.2025,10:00:00\n2,14.03.2025,10:00:01\n";
const PAYMENT = { order: { id: 1 }, at: 1_741_942_802, fee: 0.5 };
const FIRST = { id: "1", day: "14.03.2025", clock: "10:00:00" };

function inputs() {
  const env = new Environment();
  const orders = env.fromSource(csvSource(tempFile("orders.csv", ORDERS))).assignTimestampsAndWatermarks({
    timestamp: { field: ["day", "clock"], format: "dd.MM.yyyy HH:mm:ss", zone: "Europe/Berlin" },
  });
  const payments = env
    .fromSource(jsonSource<typeof PAYMENT>(tempFile("payments.jsonl", JSON.stringify(PAYMENT))))
    .assignTimestampsAndWatermarks({ timestamp: { field: "at", unit: "s" } });
  const [left, right] = [orders.keyBy("id"), payments.keyBy(asText("order.id"))];
  return {
    payments,
    interval: left.intervalJoin(right).between(0, "2s"),
    windowed: orders.join(payments).where("id").equalTo(asText("order.id")).window(tumbling("5s")),
    asof: right.asofJoin(left),
  };
}

async function all<T>(stream: Stream<T>): Promise<T[]> {
  const records: T[] = [];
  for await (const record of stream.executeAndCollect()) records.push(record);
  return records;
}

test.for<[string, (from: ReturnType<typeof inputs>) => Stream<any>, unknown[]]>([
  [
    "select gives null for a missing side",
    ({ interval }) => interval.leftOuter().select({ id: "left.id", fee: "right.fee" }),
    [
      { id: "1", fee: 0.5 },
      { id: "2", fee: null },
    ],
  ],
  [
    "select names a column by its path, and gives a window's start",
    ({ windowed }) => windowed.select("right.order.id", { from: "window.start" }),
    [{ "right.order.id": 1, from: 1_741_942_800_000 }],
  ],
  [
    "select flattens all the fields of a side under a prefix",
    ({ asof }) => asof.select({ "p_*": "left.*" }, "right.clock"),
    [{ "p_order.id": 1, p_at: PAYMENT.at, p_fee: 0.5, "right.clock": "10:00:00" }],
  ],
  ["select takes bare paths on a plain stream", ({ payments }) => payments.select({ id: "order.id" }), [{ id: 1 }]],
  ["select follows a semi join", ({ interval }) => interval.semi().select("*"), [FIRST]],
  ["pairs gives both records", ({ interval }) => interval.pairs(), [{ left: FIRST, right: PAYMENT }]],
  [
    "the pairs of a window join have their window",
    ({ windowed }) => windowed.pairs().map(({ window }) => window),
    [{ start: 1_741_942_800_000, end: 1_741_942_805_000 }],
  ],
])("%s", async ([, build, expected]) => {
  expect(await all(build(inputs()))).toEqual(expected);
});

test("select and asText work on objects too", async () => {
  const env = new Environment();
  const side = <T extends object>(record: T) =>
    env.fromData([record]).assignTimestampsAndWatermarks({ timestamp: () => 1 });
  const left = side({ user: { id: 42 }, shop: true }).keyBy(asText(["user.id", "shop"]));
  const right = side({ id: "42", shop: "true", name: "Ada" }).keyBy(["id", "shop"]);
  expect(await all(left.asofJoin(right).select("left.user", { name: "right.name" }))).toEqual([
    { "left.user": { id: 42 }, name: "Ada" },
  ]);
});

test.for<[unknown[], string]>([
  [[], "needs columns"],
  [["id"], "say which side"],
  [["window.start"], "only the pairs of a window join"],
  [[{ all: "left.*" }], "only one column can be renamed"],
  [["left.*", "left.id"], "two columns the name"],
])("select(...%j) is refused", ([columns, advice]) => {
  expect(() => inputs().interval.select(...(columns as never[]))).toThrow(advice);
});
