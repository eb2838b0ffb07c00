// Sinks live on the first thread. These take the other threads' results to them.
import type { Encoded, Sink } from "../../contracts/sink.js";
import type { Message } from "../../data/batch.js";
import { Substream } from "../../data/substream.js";
import { ChannelWriter, messagesOf } from "../../transport/channel-writer.js";
import type { Envelope, Transport } from "../../transport/transport.js";
import type { Emission, Exchange } from "../operator.js";

export class Gather implements Exchange {
  readonly takesChunks = true;

  private readonly writer: ChannelWriter;
  private readonly substream = new Substream([]);

  constructor(
    private readonly transport: Transport,
    private readonly channel: number,
  ) {
    this.writer = new ChannelWriter(transport, channel, 0);
  }

  *receive(message: Message): Generator<Emission> {
    const { transport, channel } = this;
    if (transport.thread === 0) return yield message;
    if (message.kind !== "batch" || message.values.length === 0) return;
    this.writer.add(message);
    if (!transport.hasRoom(channel)) yield { kind: "backlog", channel };
  }

  accept(envelope: Envelope): Iterable<Emission> {
    return messagesOf(envelope, this.substream, this.transport.codec);
  }

  flush(): void {
    this.writer.flush();
  }
}

export type LineSink = NonNullable<Sink<unknown>["encoding"]>;

/** For a sink that can take its results as lines, which each thread then makes for itself. */
export class GatherLines implements Exchange {
  readonly takesChunks = true;

  constructor(
    private readonly transport: Transport,
    private readonly channel: number,
    private readonly sink: LineSink,
  ) {}

  *receive(message: Message): Generator<Emission> {
    const { transport, channel } = this;
    if (transport.thread === 0) return yield message;
    if (message.kind !== "batch" || message.values.length === 0) return;
    const { bytes, ...rest } = this.sink.encode(message);
    transport.send(0, channel, bytes, rest);
    if (!transport.hasRoom(channel)) yield { kind: "backlog", channel };
  }

  *accept({ bytes, body }: Envelope): Generator<Emission> {
    yield { kind: "wait", promise: this.sink.write({ ...(body as Omit<Encoded, "bytes">), bytes }) };
  }

  flush(): void {}
}
