import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import type { RecordCodec } from "../storage/records.js";
import { SharedBuffers } from "./shared-buffers.js";

/** How much may be on its way to one thread on one channel before the sender waits. */
const ROOM_BYTES = 4 * 2 ** 20;
const ENVELOPE_BYTES = 4096;

export interface Envelope {
  readonly channel: number;
  readonly from: number;
  readonly number: number;
  /** How much of its channel's capacity the envelope takes. */
  readonly size: number;
  /** The payload, which holds only until `done` is called. */
  readonly bytes: Uint8Array;
  readonly body: unknown;
}

type Posted =
  | Readonly<{ kind: "envelope"; envelope: Envelope; formats: readonly unknown[] }>
  | Readonly<{ kind: "done"; channel: number; number: number; size: number }>
  | Readonly<{ kind: "note"; topic: string; note: unknown }>;

/**
 * One thread's connections to the others. Channels are numbered in the order of the plan. A thread that waits for room on
 * one must keep taking the envelopes of that and all later ones: then the waits form no circle, and nothing deadlocks.
 */
export class Transport {
  /** Envelopes so far. All is drained when the threads' sums are equal and stay so. */
  sent = 0;
  handled = 0;
  private readonly inboxes: Envelope[][] = [];
  private readonly inFlight: number[][] = [];
  private readonly buffers = new SharedBuffers();
  private readonly formatsSent: number[];
  private readonly listeners = new Map<string, (note: unknown, from: number) => void>();

  constructor(
    readonly thread: number,
    /** By thread. There is none to this one itself. */
    private readonly ports: readonly (MessagePort | undefined)[],
    readonly codec: RecordCodec,
    private readonly wake: () => void,
  ) {
    this.formatsSent = ports.map(() => 0);
  }

  get threads(): number {
    return this.ports.length;
  }

  get hasEnvelopes(): boolean {
    return this.inboxes.some((inbox) => inbox.length > 0);
  }

  /** Starts to receive. Until then the ports buffer what comes. */
  start(): void {
    this.ports.forEach((port, from) => port?.on("message", (posted: Posted) => this.accept(posted, from)));
  }

  close(): void {
    for (const port of this.ports) port?.close();
  }

  send(to: number, channel: number, bytes: Uint8Array, body: unknown, bodySize = 0): void {
    const size = bytes.length + bodySize + ENVELOPE_BYTES;
    const formats = this.codec.specs(this.formatsSent[to]);
    this.formatsSent[to] += formats.length;
    (this.inFlight[channel] ??= this.ports.map(() => 0))[to] += size;
    const number = this.sent++;
    const envelope = { channel, from: this.thread, number, size, bytes: this.buffers.lend(number, bytes), body };
    this.post(to, { kind: "envelope", envelope, formats });
  }

  hasRoom(channel: number): boolean {
    return this.inFlight[channel]?.every((bytes) => bytes < ROOM_BYTES) ?? true;
  }

  /** The next envelope of the latest channel that has one, since that frees the most. Call `done` with it. */
  take(firstChannel: number): Envelope | undefined {
    this.ports.forEach((port, from) => {
      for (let next; port && (next = receiveMessageOnPort(port));) this.accept(next.message as Posted, from);
    });
    return this.inboxes.findLast((inbox, channel) => channel >= firstChannel && inbox?.length > 0)?.shift();
  }

  done({ from, channel, number, size }: Envelope): void {
    this.handled++;
    this.post(from, { kind: "done", channel, number, size });
  }

  /** A little plain data for all other threads. It arrives before any later envelope, and waits for nothing. */
  tell(topic: string, note: unknown): void {
    this.ports.forEach((_, to) => this.post(to, { kind: "note", topic, note }));
  }

  listen<Note>(topic: string, listener: (note: Note, from: number) => void): void {
    this.listeners.set(topic, listener as (note: unknown, from: number) => void);
  }

  private post(to: number, posted: Posted): void {
    this.ports[to]?.postMessage(posted);
  }

  private accept(posted: Posted, from: number): void {
    if (posted.kind === "note") return this.listeners.get(posted.topic)?.(posted.note, from);
    if (posted.kind === "done") {
      this.inFlight[posted.channel][from] -= posted.size;
      this.buffers.takeBack(posted.number);
    } else {
      this.codec.learn(posted.formats);
      (this.inboxes[posted.envelope.channel] ??= []).push(posted.envelope);
    }
    this.wake();
  }
}
