// Sinks live on the first thread. These take the other threads' results to them.
import { type Message, ROWS_IN_ORDER } from "../core/batch.js";
import { failureIn } from "../core/errors.js";
import { Lane } from "../core/lane.js";
import type { Rendered } from "../core/sink.js";
import { Link, messagesOf } from "../threads/link.js";
import type { Mesh, Parcel } from "../threads/mesh.js";
import type { Crossing, Emission } from "./operator.js";

export class Gather implements Crossing {
  private readonly link: Link;
  private readonly lane = new Lane([]);

  constructor(
    private readonly mesh: Mesh,
    private readonly channel: number,
  ) {
    this.link = new Link(mesh, channel, 0);
  }

  *receive(message: Message): Generator<Emission> {
    const { mesh, channel } = this;
    if (mesh.thread === 0) return yield message;
    if (message.kind !== "batch" || message.values.length === 0) return;
    this.link.add(message, undefined, ROWS_IN_ORDER, message.values.length);
    if (!mesh.hasRoom(channel)) yield { kind: "backlog", channel };
  }

  accept(parcel: Parcel): Iterable<Emission> {
    return messagesOf(parcel, this.lane, this.mesh.codec);
  }

  flush(): void {
    this.link.flush();
  }
}

export interface Renderer {
  readonly name: string;
  render(records: readonly unknown[]): Rendered;
  write(rendered: Rendered): Promise<void>;
}

/** For a sink that can take its results as lines, which each thread then makes for itself. */
export class GatherLines implements Crossing {
  constructor(
    private readonly mesh: Mesh,
    private readonly channel: number,
    private readonly renderer: Renderer,
  ) {}

  *receive(message: Message): Generator<Emission> {
    const { mesh, channel } = this;
    if (mesh.thread === 0) return yield message;
    if (message.kind !== "batch" || message.values.length === 0) return;
    try {
      const { bytes, ...rest } = this.renderer.render(message.values);
      mesh.send(0, channel, bytes, rest);
    } catch (error) {
      throw failureIn(this.renderer.name, error);
    }
    if (!mesh.hasRoom(channel)) yield { kind: "backlog", channel };
  }

  *accept({ bytes, body }: Parcel): Generator<Emission> {
    yield { kind: "wait", promise: this.renderer.write({ ...(body as Omit<Rendered, "bytes">), bytes }) };
  }

  flush(): void {}
}
