import { allEnded } from "../../util/all-ended.js";
import { WatersmeetError } from "../../util/errors.js";
import { type Cluster, GROUP, TRANSACTION } from "./cluster.js";
import { hasCode } from "./failures.js";
import type { Api } from "./link.js";
import { Producer } from "./producer.js";
import type { ProduceBatch } from "./produce-batches.js";

/** Kafka's own default for the longest transaction. */
const LONGEST_TIMEOUT_MS = 900_000;
const BUSY_TRIES = 40;
/** A job that reads on gives the event loop few turns, so waiting for each produce request would starve the commit. */
const MOST_IN_FLIGHT = 8;

/** Committed with each transaction, as the offset of the topic's first partition in a group of the sink's own. */
export interface Marker {
  /** The last segment that is in the topic. */
  readonly sequence: number;
  readonly checksum: string;
  /** The run that wrote the marker. */
  readonly owner: string;
}

/** Kafka's transactions for one sink. `id` names both the producer and the marker's group. */
export class Transactions {
  private producer: Producer | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly id: string,
    private timeoutMs: number,
  ) {}

  /** False at first and after any failure, when the fate of the last transaction is unknown. */
  get isSettled(): boolean {
    return this.producer !== undefined;
  }

  /** Shuts out every earlier producer, and ends its transaction one way or the other. The marker then says which. */
  async settle(): Promise<Marker | undefined> {
    const { cluster, id } = this;
    const producerId = await this.ask(TRANSACTION, cluster.client.initProducerIdV4.api, id, this.timeoutMs, -1n, -1);
    const marker = await this.marker(true);
    this.producer = new Producer(cluster, producerId, id);
    return marker;
  }

  /** Unless it is `stable`, a transaction that is under way may yet change it. */
  async marker(stable: boolean): Promise<Marker | undefined> {
    const { client, topicName: name } = this.cluster;
    const group = { groupId: this.id, memberEpoch: -1, topics: [{ name, partitionIndexes: [0] }] };
    const { groups } = await this.ask(GROUP, client.offsetFetchV8.api, [group], stable);
    const { committedOffset, metadata } = groups[0].topics[0].partitions[0];
    const [, checksum, owner] = /^watersmeet (\w*) (\S+)$/.exec(metadata ?? "") ?? [];
    // An offset that someone else has set says nothing.
    return owner === undefined ? undefined : { sequence: Number(committedOffset), checksum, owner };
  }

  unsettle(): void {
    this.producer = undefined;
  }

  /** Commits the produce batches and the marker together. `beforeEnd` starts once all is sent, and ends before the last request. */
  async commit(
    marker: Marker,
    produceBatches: AsyncIterable<ProduceBatch> | [],
    beforeEnd?: () => Promise<void>,
  ): Promise<void> {
    const { cluster, id } = this;
    const { client, topicName: name } = cluster;
    const producer = this.producer!;
    const { producerId, producerEpoch } = producer.id;
    const end = (commits: boolean) =>
      this.ask(TRANSACTION, client.endTxnV3.api, id, producerId, producerEpoch, commits);
    const startMs = performance.now();
    // No request is tried again within a transaction, so pipelining them cannot reorder a partition's records.
    const inFlight: Promise<unknown>[] = [];
    this.unsettle();
    try {
      await this.ask(TRANSACTION, client.addOffsetsToTxnV3.api, id, producerId, producerEpoch, id);
      const joined = new Set<number>();
      for await (const produceBatch of produceBatches) {
        const partitions = [...produceBatch.keys()].filter((partition) => !joined.has(partition));
        if (partitions.length > 0) await this.join(producer, partitions);
        for (const partition of partitions) joined.add(partition);
        if (inFlight.length === MOST_IN_FLIGHT) await inFlight.shift();
        const sending = producer.send(produceBatch);
        // Its failure is thrown when its turn comes.
        sending.catch(() => {});
        inFlight.push(sending);
      }
      const offset = {
        partitionIndex: 0,
        committedOffset: BigInt(marker.sequence),
        committedLeaderEpoch: -1,
        committedMetadata: `watersmeet ${marker.checksum} ${marker.owner}`,
      };
      const topics = [{ name, partitions: [offset] }];
      const marking = this.ask(
        GROUP,
        client.txnOffsetCommitV3.api,
        id,
        id,
        producerId,
        producerEpoch,
        -1,
        "",
        null,
        topics,
      );
      await allEnded([...inFlight, marking, beforeEnd?.()]);
    } catch (failure) {
      await Promise.allSettled(inFlight);
      this.allowFor(performance.now() - startMs);
      // This abort only spares readers the wait for the timeout. The next producer aborts it in any case.
      if (!hasCode(failure, "NETWORK")) await end(false).catch(() => {});
      throw failure;
    }
    await end(true).finally(() => this.allowFor(performance.now() - startMs));
    this.producer = producer;
  }

  /** A segment that takes longer to send than the timeout would otherwise be aborted on every try. */
  private allowFor(tookMs: number): void {
    if (tookMs > this.timeoutMs)
      this.timeoutMs = Math.max(this.timeoutMs, Math.min(this.timeoutMs * 2, LONGEST_TIMEOUT_MS));
  }

  private async join({ id }: Producer, partitions: number[]): Promise<void> {
    const { client, topicName: name, topic, context } = this.cluster;
    const highest = Math.max(...partitions);
    if (highest >= topic.leaders.length) {
      const cure = `Give the topic ${highest + 1} partitions or more.`;
      throw new WatersmeetError(
        `Cannot ${context.action}: output waits for partition ${highest}, which is gone. ${cure}`,
      );
    }
    const { producerId, producerEpoch } = id;
    const transaction = { transactionalId: this.id, producerId, producerEpoch, verifyOnly: false };
    await this.ask(TRANSACTION, client.addPartitionsToTxnV3.api, [{ ...transaction, topics: [{ name, partitions }] }]);
  }

  /** Waits while the coordinator is still ending the transaction before, which is no failure. */
  private async ask<Arguments extends unknown[], Response>(
    coordinator: typeof GROUP | typeof TRANSACTION,
    api: Api<Arguments, Response>,
    ...args: NoInfer<Arguments>
  ): Promise<Response> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.cluster.askCoordinator([coordinator, this.id], api, ...args);
      } catch (failure) {
        if (tries === BUSY_TRIES || !hasCode(failure, "CONCURRENT_TRANSACTIONS", "UNSTABLE_OFFSET_COMMIT"))
          throw failure;
      }
      await this.cluster.pause(tries * 2);
    }
  }
}
