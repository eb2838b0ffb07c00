// A stage behind Flink's Kafka reader. The messages go through the source's own decoding, as if it had fetched them.
import { BATCH_SIZE } from "../../data/batch.js";
import { VarintCursor, Messages } from "../../connectors/kafka/messages.js";
import type { MessageBatch } from "../../connectors/kafka/partition-reader.js";
import type { SourceNode } from "../../plan/nodes.js";
import type { SplitReader } from "../../runtime/split-reader.js";
import { ByteCursor } from "../../util/byte-cursor.js";
import { Entry } from "./protocol.js";
import { SPLIT_VERSION, Splits, splitStateOf } from "./splits.js";
import type { Task } from "./task.js";

export class TopicStage {
  private readonly splits: Splits;
  private readonly readers = new Map<number, SplitReader>();
  /** What the next reader that asks is given. Undefined ends it. */
  private due: Messages | undefined;
  private hasStarted = false;

  constructor(
    private readonly task: Task,
    node: SourceNode,
  ) {
    this.splits = new Splits(task, node);
  }

  async serve(request: Buffer): Promise<void> {
    const cursor = new ByteCursor(request);
    let heardFromBrokers = false;
    while (cursor.hasMore) {
      const entry = cursor.byte();
      heardFromBrokers ||= entry === Entry.CAUGHT_UP;
      const partition = cursor.int32();
      if (entry === Entry.OPEN) await this.open(partition, cursor.sized());
      else if (entry === Entry.CAUGHT_UP) this.readers.get(partition)!.setCaughtUp(cursor.byte() === 1);
      else await this.give(partition, entry === Entry.MESSAGE ? messagesAt(cursor, partition) : undefined);
    }
    await this.startOnce();
    // Silence counts only up to the last word from the brokers, so an outage is never taken for it.
    if (heardFromBrokers) await this.splits.steps.tick();
    await this.splits.answer();
  }

  private async startOnce(): Promise<void> {
    if (!this.hasStarted) await this.splits.start();
    this.hasStarted = true;
  }

  private async open(partition: number, saved: Buffer): Promise<void> {
    const fresh = { version: SPLIT_VERSION, partition: String(partition), index: partition };
    const state = saved.length > 0 ? splitStateOf(saved) : fresh;
    this.readers.set(partition, await this.splits.open(partition, state, this.batches()));
  }

  /** Flink keeps the position that counts. */
  private async *batches(): AsyncGenerator<MessageBatch> {
    while (this.due) yield { messages: this.due, position: { topicId: "", offset: this.due.offsets.at(-1)! + 1 } };
  }

  private async give(partition: number, messages: Messages | undefined): Promise<void> {
    await this.startOnce();
    const reader = this.readers.get(partition)!;
    this.due = messages;
    reader.request();
    while (!reader.ready) await this.task.scheduler.untilWoken();
    await this.splits.read(reader);
  }
}

/** Reads the rest of one entry, and those of the same partition that follow it. */
function messagesAt(cursor: ByteCursor, partition: number): Messages {
  const { bytes, view } = cursor;
  const messages = new Messages(partition);
  for (;;) {
    const offset = cursor.float64();
    const timestamp = cursor.float64();
    const length = cursor.int32();
    messages.add(new VarintCursor(bytes, cursor.at), offset, timestamp);
    cursor.at += length;
    const goesOn = bytes[cursor.at] === Entry.MESSAGE && view.getInt32(cursor.at + 1, true) === partition;
    if (!goesOn || messages.size === BATCH_SIZE) return messages;
    cursor.at += 5;
  }
}
