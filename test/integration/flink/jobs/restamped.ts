// Pairs from two followed files of "key,time" lines get ten times their right record's time, and are then listed by window.
// With the argument "mixed", each pair also goes on with its own time.
import { defineJob, tumbling } from "watersmeet";

export default defineJob((env, [variant]) => {
  const side = (path: string) =>
    env
      .readTextFile(path, { follow: true })
      .map((line) => line.split(","))
      .assignTimestampsAndWatermarks({ timestamp: ([, time]) => Number(time), outOfOrderness: 0 })
      .keyBy(([key]) => key);
  const times = side("left")
    .intervalJoin(side("right"))
    .between(0, 1000)
    .apply((_, [, time]) => Number(time));
  const restamped = times
    .map((time) => 10 * time)
    .assignTimestampsAndWatermarks({ timestamp: (time) => time, outOfOrderness: 0 });
  (variant === "mixed" ? restamped.union(times) : restamped)
    .map((time) => [time])
    .keyBy(() => "all")
    .window(tumbling(100))
    .reduce((a, b) => [...a, ...b])
    .map((all) => all.toSorted((a, b) => a - b).join(" "))
    .print();
});
