// The job of the stored checkpoint "parquet-library". It must stay as it is.
import { defineJob, jsonSink, parquetSource } from "watersmeet";

export default defineJob(
  (env) => {
    const side = (path: string) =>
      env
        .fromSource(parquetSource<any>(path))
        .assignTimestampsAndWatermarks({ timestamp: "time", outOfOrderness: "5s" });
    const [orders, payments] = [side("orders"), side("payments.parquet")];
    orders
      .keyBy("key")
      .intervalJoin(payments.keyBy("key"))
      .between("-4500ms", "4500ms")
      .rightOuter()
      .apply((left, right) => ({ left, right, types: [typeof left?.id, typeof right.ref] }))
      .sinkTo(jsonSink("out.jsonl"));
    // Shows which rows this run has read.
    orders.map((order) => order.n).print();
  },
  { mode: "streaming", deadLetters: () => {} },
);
