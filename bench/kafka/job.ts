// The benchmark's join as a program. The argument is "select" or "apply".
import { Environment } from "watersmeet";
import { kafkaSink, kafkaSource } from "watersmeet/kafka";
import { COLUMNS } from "./columns.js";

interface Order {
  order_id: string;
  time: string;
  customer: string;
  country: string;
  item: { sku: string; quantity: number };
}

interface Payment {
  order_id: string;
  time: string;
  payment_id: string;
  method: string;
  cents: number;
}

const ending = process.argv[2];
const { BROKERS: brokers, ORDERS, PAYMENTS, OUT } = process.env;
const env = new Environment({ checkpoints: { dir: "checkpoints" } });
const times = { timestamp: "time", outOfOrderness: "2s" } as const;
const orders = env.fromSource(kafkaSource<Order>({ brokers, topic: ORDERS! })).assignTimestampsAndWatermarks(times);
const payments = env
  .fromSource(kafkaSource<Payment>({ brokers, topic: PAYMENTS! }))
  .assignTimestampsAndWatermarks(times);
const joined = orders.keyBy("order_id").intervalJoin(payments.keyBy("order_id")).between(0, "15m");
const results =
  ending === "select"
    ? joined.select(COLUMNS)
    : joined.apply((order, payment) => ({
        order_id: order.order_id,
        ordered_at: order.time,
        paid_at: payment.time,
        customer: order.customer,
        country: order.country,
        payment_id: payment.payment_id,
        method: payment.method,
        cents: payment.cents,
        item: order.item,
      }));
results.sinkTo(kafkaSink<{ order_id: string }>({ brokers, topic: OUT!, key: "order_id" }));
await env.execute();
