export { kafkaConnectionFromEnv } from "./settings.js";
export { kafkaSink } from "./sink.js";
export { kafkaSource } from "./source.js";
export type * from "./types.js";
