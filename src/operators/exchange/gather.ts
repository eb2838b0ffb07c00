// Sinks live on the first thread. These take the other threads' results to them.
import { type Message, ROWS_IN_ORDER } from "../../data/batch.js";
import { failureIn } from "../../util/errors.js";
import { Substream } from "../../data/substream.js";
import type { Rendered } from "../../contracts/sink.js";
import { ChannelWriter, messagesOf } from "../../transport/channel-writer.js";
import type { Transport, Envelope } from "../../transport/transport.js";
import type { Exchange, Emission } from "../operator.js";

export class Gather implements Exchange {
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
    this.writer.add(message, undefined, ROWS_IN_ORDER, message.values.length);
    if (!transport.hasRoom(channel)) yield { kind: "backlog", channel };
  }

  accept(envelope: Envelope): Iterable<Emission> {
    return messagesOf(envelope, this.substream, this.transport.codec);
  }

  flush(): void {
    this.writer.flush();
  }
}

export interface Renderer {
  readonly name: string;
  render(records: readonly unknown[]): Rendered;
  write(rendered: Rendered): Promise<void>;
}

/** For a sink that can take its results as lines, which each thread then makes for itself. */
export class GatherLines implements Exchange {
  constructor(
    private readonly transport: Transport,
    private readonly channel: number,
    private readonly renderer: Renderer,
  ) {}

  *receive(message: Message): Generator<Emission> {
    const { transport, channel } = this;
    if (transport.thread === 0) return yield message;
    if (message.kind !== "batch" || message.values.length === 0) return;
    try {
      const { bytes, ...rest } = this.renderer.render(message.values);
      transport.send(0, channel, bytes, rest);
    } catch (error) {
      throw failureIn(this.renderer.name, error);
    }
    if (!transport.hasRoom(channel)) yield { kind: "backlog", channel };
  }

  *accept({ bytes, body }: Envelope): Generator<Emission> {
    yield { kind: "wait", promise: this.renderer.write({ ...(body as Omit<Rendered, "bytes">), bytes }) };
  }

  flush(): void {}
}
