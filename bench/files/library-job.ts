// The join of orders with payments as a program, which ends in `select` or in a function.
import { csvSink, csvSource, Environment } from "watersmeet";

const [end, orders, payments, out] = process.argv.slice(2);
const env = new Environment();
const [left, right] = [orders, payments].map((path) =>
  env.fromSource(csvSource(path)).assignTimestampsAndWatermarks({ timestamp: "time" }).keyBy("order_id"),
);
const joined = left.intervalJoin(right).between(0, "15m");
const results =
  end === "select"
    ? joined.select({ order_id: "left.order_id", cents: "left.cents", fee: "right.fee", method: "right.method" })
    : joined.apply((order, payment) => ({
        order_id: order.order_id,
        cents: order.cents,
        fee: payment.fee,
        method: payment.method,
      }));
results.sinkTo(csvSink(out));
await env.execute();
