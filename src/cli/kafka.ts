// The command's topics. The connector is loaded only when one is opened. As on its own, `kafka` tells Flink of them.
import type { KafkaSinkOptions, KafkaSource } from "../connectors/kafka/types.js";
import type { Sink, SinkContext } from "../contracts/sink.js";
import type { InputHooks, InputSettings } from "./input-settings.js";
import { topicToRead, topicToWrite } from "./kafka-url.js";

type Topic = { readonly kafka: object };

export function topicSource(url: string, settings: InputSettings, hooks: InputHooks): KafkaSource<unknown> {
  const given = topicToRead(url);
  const options = { ...given, stopAtEnd: given.stopAtEnd || settings.isDeclaredBounded };
  let loading: Promise<KafkaSource<unknown>> | undefined;
  let source: KafkaSource<unknown> | undefined;
  const loaded = (): Promise<KafkaSource<unknown>> =>
    (loading ??= import("./kafka-rows.js").then(({ rowSource }) => (source = rowSource(options, settings, hooks))));
  return {
    kafka: options,
    name: `kafka:${options.topic}`,
    bounded: options.stopAtEnd,
    canRewind: true,
    anyThread: true,
    partitions: async (context) => (await loaded()).partitions!(context),
    read: async (context) => (await loaded()).read(context),
    commit: async (partition, position) => (await loaded()).commit!(partition, position),
    lag: () => source?.lag() ?? new Map(),
  };
}

export function topicSink<T>(url: string, options: Pick<KafkaSinkOptions<T>, "key" | "encode">): Sink<T> & Topic {
  const place = topicToWrite(url);
  let sink: Sink<T>;
  return {
    kafka: { ...place, ...options },
    name: `kafka:${place.topic}`,
    async open(context: SinkContext): Promise<void> {
      sink = (await import("../connectors/kafka/index.js")).kafkaSink({ ...place, ...options });
      await sink.open!(context);
    },
    write: (records) => sink.write(records),
    prepare: (isLast) => sink.prepare!(isLast),
    commit: (prepared) => sink.commit!(prepared),
    close: () => sink.close!(),
  };
}
