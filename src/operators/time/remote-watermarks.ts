import type { Transport } from "../../transport/transport.js";

/** How long a note waits, so that records that were sent before it have come. */
const SETTLE_MS = 200;

interface Note {
  readonly inputMs: number;
  readonly stampedMs: number;
}

/**
 * Behind a keyed step each thread stamps only its own keys' results, and one that has none would hold time back for
 * ever. So it takes over another thread's watermark, once its own input has come as far as that thread's had.
 */
export class RemoteWatermarks {
  private readonly waiting = new Map<number, Note & { heardAtMs: number }>();

  constructor(
    private readonly transport: Transport,
    private readonly topic: string,
    private readonly quietMs: () => number,
  ) {
    transport.listen(topic, (note: Note, from) => {
      if (!this.waiting.has(from)) this.waiting.set(from, { ...note, heardAtMs: quietMs() });
    });
  }

  /** Tells the others how this thread's substream stands, and gives the watermark that it may have. */
  exchange(own: Note): number {
    let { stampedMs } = own;
    this.transport.tell(this.topic, own);
    for (const [from, note] of this.transport.hasEnvelopes ? [] : this.waiting) {
      if (this.quietMs() - note.heardAtMs < SETTLE_MS || own.inputMs < note.inputMs) continue;
      stampedMs = Math.max(stampedMs, note.stampedMs);
      this.waiting.delete(from);
    }
    return stampedMs;
  }
}
