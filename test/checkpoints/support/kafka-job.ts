// The job of the stored checkpoints and the stored savepoint over topics. It must stay as it is.
import { defineJob } from "watersmeet";
import { kafkaSink, kafkaSource } from "watersmeet/kafka";

type Row = { key: string; time: string; n: number };

export default defineJob(
  (env, [prefix]) => {
    const time = { timestamp: "time", outOfOrderness: "5s" } as const;
    const left = kafkaSource<Row>({ topic: `${prefix}-left` });
    const right = kafkaSource<Row>({
      topic: `${prefix}-right`,
      decode({ value }) {
        const [key, time, n] = String(value).split(",");
        return { key, time, n: Number(n) };
      },
    });
    env
      .fromSource(left)
      .assignTimestampsAndWatermarks(time)
      .keyBy("key")
      .intervalJoin(env.fromSource(right).assignTimestampsAndWatermarks(time).keyBy("key"))
      .between("-4500ms", "4500ms")
      .leftOuter()
      .apply((left, right) => ({ left, right }))
      .sinkTo(
        kafkaSink({
          topic: `${prefix}-out`,
          key: ({ left }) => left.key,
          headers: ({ right }) => ({ matched: String(right !== null) }),
        }),
      );
  },
  { deadLetters: () => {} },
);
