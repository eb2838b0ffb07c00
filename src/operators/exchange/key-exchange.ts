import { type Batch, batchOf, type Message, newColumns, take } from "../../data/batch.js";
import { hashKey, threadOf } from "../../data/keys.js";
import { Substream } from "../../data/substream.js";
import { isClosure, type KeyExpr } from "../../plan/expr.js";
import { BlockBuilder } from "../../storage/block-builder.js";
import { ChannelWriter, messagesOf } from "../../transport/channel-writer.js";
import type { Envelope, Transport } from "../../transport/transport.js";
import type { Merge } from "../merge.js";
import type { Emission, Exchange, StepContext } from "../operator.js";
import { KeyRouter } from "./key-router.js";
import { noteOf, RemoteSubstream } from "./remote-substream.js";
import { SiblingIdleness } from "./sibling-idleness.js";

export interface KeyExchangeSettings {
  readonly channel: number;
  readonly key: KeyExpr;
  /** Makes one substream of all that this thread has of the input. */
  readonly merge: Merge;
  /** Takes the first keys that each thread finds, so that all agree on the type of the keys. */
  readonly onFirstKey: (key: unknown) => void;
  /** Whether the step keeps all its input. Its share of a chunk must then not keep the rest in memory. */
  readonly copiesOwnRows: boolean;
  /** Whether all of the input is results of keyed steps, whose threads have one input watermark between them. */
  readonly takesResults: boolean;
}

/**
 * Takes one input of a keyed step, and sends each record to the thread that owns its key. Every thread gets every
 * watermark, so one without records holds nobody back. The step gets a substream from each thread.
 */
export class KeyExchange implements Exchange {
  readonly takesChunks: boolean;
  private readonly router: KeyRouter;
  private readonly writers: (ChannelWriter | undefined)[] = [];
  private readonly substreams: Substream[] = [];
  /** By thread, the records so far. */
  private readonly sent: number[] = [];
  private readonly columns = newColumns();
  private readonly ownRows: BlockBuilder;
  private readonly idleness = new SiblingIdleness();

  constructor(
    private readonly transport: Transport,
    private readonly settings: KeyExchangeSettings,
    private readonly context: StepContext,
  ) {
    const { channel, key, merge, onFirstKey } = settings;
    this.takesChunks = !isClosure(key);
    const { threads } = transport;
    this.router = new KeyRouter(key, {
      owners: threads,
      ofNoKey: transport.thread,
      ofWords: ({ hashes }, index) => threadOf(hashes[index], threads),
      ofKey: (complete) => threadOf(hashKey(complete), threads),
    });
    this.ownRows = new BlockBuilder(transport.codec);
    for (let thread = 0; thread < transport.threads; thread++) {
      this.writers.push(thread === transport.thread ? undefined : new ChannelWriter(transport, channel, thread));
      this.substreams.push(thread === transport.thread ? new Substream([merge.substream]) : this.newRemoteSubstream());
      this.sent.push(0);
    }
    transport.listen(`first key ${channel}`, (keys: unknown[]) => keys.forEach((first) => onFirstKey(first)));
    transport.listen(`substream ${channel}`, (note: ReturnType<typeof noteOf>, from) =>
      (this.substreams[from] as RemoteSubstream).hear(note, transport.thread, context.quietMs()),
    );
  }

  *onOpen(): Generator<Emission> {
    for (const substream of this.substreams) yield { kind: "open", substream };
  }

  *onStart(): Generator<Emission> {
    if (this.settings.merge.inputs.length === 0) yield* this.close();
  }

  *receive(message: Message): Generator<Emission> {
    if (message.kind === "close") yield* this.close();
    if (message.kind !== "batch") return;
    const { transport, settings } = this;

    const { indexes, counts, firstKeys } = this.router;
    this.router.route(message);
    for (const key of firstKeys) settings.onFirstKey(key);
    if (firstKeys.length > 0) transport.tell(`first key ${settings.channel}`, firstKeys.splice(0));
    counts.forEach((count, thread) => (this.sent[thread] += count));
    this.writers.forEach((writer, thread) => writer?.add(message, indexes[thread], counts[thread]));
    yield* this.pass(this.ownPart(message, settings.copiesOwnRows && message.chunk !== undefined));
    if (!transport.hasRoom(settings.channel)) yield { kind: "backlog", channel: settings.channel };
  }

  onClock(): Emission[] {
    this.transport.tell(
      `substream ${this.settings.channel}`,
      noteOf(this.settings.merge.substream, this.context.quietMs(), this.sent),
    );
    return [];
  }

  *accept(envelope: Envelope): Generator<Emission> {
    const substream = this.substreams[envelope.from] as RemoteSubstream;
    for (const message of messagesOf(envelope, substream, this.transport.codec)) {
      if (message.kind === "batch") substream.received += message.values.length;
      yield* this.pass(message);
    }
  }

  flush(): void {
    for (const writer of this.writers) writer?.flush();
  }

  private newRemoteSubstream(): RemoteSubstream {
    const { merge, takesResults } = this.settings;
    const substream = new RemoteSubstream(merge.substream);
    // A keyed step that is busy on this thread is busy on the others too, or is about to be.
    if (takesResults) substream.hasBusyPeer = () => merge.substream.quietLagMs() === Infinity;
    return substream;
  }

  private pass(message: Message): Iterable<Message> {
    return message.kind === "batch" && this.settings.takesResults
      ? this.idleness.pass(message, this.substreams)
      : [message];
  }

  private *close(): Generator<Emission> {
    for (const writer of this.writers) writer?.flush(true);
    yield { kind: "close", substream: this.substreams[this.transport.thread] };
  }

  private ownPart(batch: Batch, copiesRows: boolean): Batch {
    const { thread } = this.transport;
    const own = take(batch, this.router.indexes[thread].subarray(0, this.router.counts[thread]), this.columns);
    const progress = { ...own, substream: this.substreams[thread] };
    return batchOf(progress, copiesRows ? this.ownRows.copied(own) : own);
  }
}
