/** @internal */
export { rejectionOf } from "./decoding.js";
/** @internal */
export type { Messages } from "./messages.js";
/** @internal */
export { type MessageReader, rawKafkaSource } from "./raw-source.js";
export { kafkaConnectionFromEnv } from "./settings.js";
export { kafkaSink } from "./sink.js";
export { kafkaSource } from "./source.js";
export type * from "./types.js";
