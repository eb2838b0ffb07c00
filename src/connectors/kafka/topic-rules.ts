import { BadInput } from "../../util/errors.js";
import type { Cluster } from "./cluster.js";
import type { Outgoing } from "./encoding.js";
import { hasCode } from "./failures.js";

const TOPIC_RESOURCE = 2;
const MAX_BYTES = "max.message.bytes";
const BEFORE = "message.timestamp.before.max.ms";
const AFTER = "message.timestamp.after.max.ms";
const DEFAULT_MAX_BYTES = 1_048_588;
const DEFAULT_AFTER_MS = 3_600_000;

/** What a topic would refuse. Once a checkpoint holds such a record, every restart would fail on it. */
export class TopicRules {
  readonly maxBatchBytes: number;
  readonly needsKeys: boolean;
  private readonly mostBeforeMs: number;
  private readonly mostAfterMs: number;

  private constructor(
    /** Undefined if the user may not see them. Kafka's defaults are then assumed. */
    private readonly configs: ReadonlyMap<string, string | null | undefined> | undefined,
  ) {
    const checksTime = configs?.get("message.timestamp.type") !== "LogAppendTime";
    this.maxBatchBytes = Number(configs?.get(MAX_BYTES) ?? DEFAULT_MAX_BYTES);
    this.needsKeys = !!configs?.get("cleanup.policy")?.includes("compact");
    this.mostBeforeMs = checksTime ? Number(configs?.get(BEFORE) ?? Infinity) : Infinity;
    this.mostAfterMs = checksTime ? Number(configs ? (configs.get(AFTER) ?? Infinity) : DEFAULT_AFTER_MS) : Infinity;
  }

  static async of(cluster: Cluster): Promise<TopicRules> {
    const resource = { resourceType: TOPIC_RESOURCE, resourceName: cluster.topicName } as const;
    try {
      const { results } = await cluster.askAny(cluster.client.describeConfigsV4.api, [resource], false, false);
      return new TopicRules(new Map(results[0].configs.map(({ name, value }) => [name, value])));
    } catch (failure) {
      if (hasCode(failure, "TOPIC_AUTHORIZATION_FAILED")) return new TopicRules(undefined);
      throw failure;
    }
  }

  /** `batchBytes` is the size of a batch with this message alone. Throws BadInput. */
  check({ key, timestamp }: Outgoing, batchBytes: number, nowMs: number): void {
    if (batchBytes > this.maxBatchBytes) {
      this.refuse(`needs ${batchBytes} bytes, and the topic takes ${this.maxBatchBytes}`, `Raise its ${MAX_BYTES}`);
    }
    if (key === null && this.needsKeys) this.refuse("has no key, and the topic is compacted", "Give it one");
    if (timestamp < 0 || timestamp >= 2 ** 52)
      this.refuse("has a timestamp that Kafka cannot hold", "Give it one since 1970");
    if (timestamp - nowMs > this.mostAfterMs)
      this.refuse("has a timestamp too far ahead", `Raise the topic's ${AFTER}`);
    if (nowMs - timestamp > this.mostBeforeMs)
      this.refuse("has a timestamp too far back", `Raise the topic's ${BEFORE}`);
  }

  private refuse(fault: string, cure: string): never {
    const blind = this.configs ? "" : " Kafka's default limits apply until the user may describe the topic's configs.";
    throw new BadInput(`The record ${fault}. ${cure}.${blind}`);
  }
}
