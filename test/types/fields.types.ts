import { asText, csvSource, type DataStream, Environment, type TimeWindow, tumbling } from "watersmeet";
import { type Order, orders, type Payment, payments, recordOf, typeOf } from "./fixtures.js";

type Click = { user: { id: string; home?: { zip: number } }; at: { time: Date }; tags: string[]; extra: unknown };
type Tree = { id: string; parent: Tree | null };
declare const clicks: DataStream<Click>;
declare const trees: DataStream<Tree>;

const interval = orders.keyBy("id").intervalJoin(payments.keyBy("order")).between(0, "15m");
const windowed = orders.join(clicks).where("id").equalTo("user.id").window(tumbling("5s"));
const asof = clicks.keyBy("user.id").asofJoin(orders.keyBy("id"));

typeOf(recordOf(interval.select({ id: "left.id", paid: "right.paid" }))).is<{ id: string; paid: Date }>(true);
typeOf(recordOf(interval.rightOuter().select({ id: "left.id" }, "right.till"))).is<{
  id: string | null;
  "right.till": bigint;
}>(true);
typeOf(recordOf(windowed.select({ from: "window.start", zip: "right.user.home.zip", any: "right.extra.a" }))).is<{
  from: number;
  zip: number | null;
  any: unknown;
}>(true);
typeOf(recordOf(asof.leftOuter().select({ shop: "right.shop" }))).is<{ shop: number | null }>(true);
typeOf(recordOf(interval.select("left.*"))).is<{ "left.id": string; "left.shop": number; "left.time": number }>(true);
typeOf(recordOf(asof.leftOuter().select({ "o_*": "right.*" })).o_id).is<string | null | undefined>(true);
typeOf(recordOf(asof.select("left.*"))["left.user.id"]).is<string>(true);
typeOf(recordOf(clicks.select("tags", { id: "user.id" }))).is<{ tags: string[]; id: string }>(true);
typeOf(recordOf(interval.anti().select("*"))).is<Order>(true);

typeOf(recordOf(interval.leftOuter().pairs())).is<{ left: Order; right: Payment | null }>(true);
typeOf(recordOf(windowed.pairs())).is<{ left: Order; right: Click; window: TimeWindow }>(true);

const byOrder = new Environment()
  .fromSource(csvSource("orders.csv"))
  .assignTimestampsAndWatermarks({ timestamp: { field: ["day", "clock"], zone: "Europe/Berlin" } })
  .keyBy("order_id");
const paid = byOrder.intervalJoin(byOrder).between(0, "15m").leftOuter();
typeOf(recordOf(paid.select({ id: "left.order_id", fee: "right.fee" }))).is<{ id: string; fee: string | null }>(true);

clicks.assignTimestampsAndWatermarks({ timestamp: "at.time" });
orders.assignTimestampsAndWatermarks({ timestamp: { field: "time", unit: "s" } });
trees.keyBy("parent.id");
orders.connect(clicks).keyBy(["id", "shop"], ["user.id", "user.home.zip"]);
orders.join(payments).where(asText("shop")).equalTo("order");
orders.join(payments).where("id").equalTo(asText("till"));
orders
  .keyBy(asText(["id", "shop"]))
  .asofJoin(payments.keyBy(asText(["order", "till"])))
  .apply((_order, _payment, { key }) => typeOf(key).is<readonly [string, string]>(true));

// @ts-expect-error No such field.
interval.select({ id: "left.order" });
// @ts-expect-error No side.
interval.select("id");
// @ts-expect-error An interval join has no window.
interval.select("window.start");
// @ts-expect-error A plain stream has no sides.
orders.select("left.id");
// @ts-expect-error No such path.
clicks.keyBy("user.name");
// @ts-expect-error A path does not reach a method.
clicks.keyBy("at.time.getTime");
// @ts-expect-error Unlike keys, by path.
orders.join(clicks).where("shop").equalTo("user.id");
// @ts-expect-error Text against a number.
orders.join(payments).where("shop").equalTo(asText("till"));
// @ts-expect-error No such field as text.
orders.keyBy(asText("name"));
// @ts-expect-error A boolean is no timestamp.
payments.assignTimestampsAndWatermarks({ timestamp: { field: "refunded" } });
