import { batchOf, type Message } from "../data/batch.js";
import { Substream } from "../data/substream.js";
import type { Emission, Operator } from "./operator.js";

/** Passes on the substreams of all its inputs side by side, each with its own watermark. A keyed step merges them. */
export class Union implements Operator {
  readonly takesChunks = true;
  // One substream may arrive by two routes, at different times, so each route gets a substream of its own.
  private readonly substreamsByInput: Map<Substream, Substream>[] = [];

  *receive(message: Message, input: number): Generator<Emission> {
    const substreams = (this.substreamsByInput[input] ??= new Map());
    if (message.kind === "open")
      substreams.set(message.substream, new Substream([message.substream], 0, message.substream.partition));
    const substream = substreams.get(message.substream)!;
    yield message.kind === "batch" ? batchOf({ ...message, substream }, message) : { kind: message.kind, substream };
  }
}
