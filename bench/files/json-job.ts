// A job that spends most of its time in the user's own code. It prints its rows and their checksum.
import { defineJob } from "watersmeet";

interface Row {
  readonly order_id: string;
  readonly time: string;
  readonly cents?: number;
  readonly fee?: number;
}

export default defineJob(
  (env, paths) => {
    const [orders, payments] = paths.map((path) =>
      env
        .readTextFile(path)
        .map((line) => JSON.parse(line) as Row)
        .assignTimestampsAndWatermarks({ timestamp: (row) => row.time, outOfOrderness: "3s" })
        .keyBy((row) => row.order_id),
    );
    const answer = { rows: 0, checksum: 0 };
    orders
      .intervalJoin(payments)
      .between(0, "15m")
      .apply((order, payment) => order.cents! + payment.fee!)
      .sinkTo({
        write(sums: readonly number[]): void {
          answer.rows += sums.length;
          for (const sum of sums) answer.checksum += sum;
        },
        close: () => console.log(JSON.stringify(answer)),
      });
  },
  { mode: "streaming" },
);
