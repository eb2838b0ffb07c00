import { type Batch, batchOf } from "../../data/batch.js";
import type { Substream } from "../../data/substream.js";

/**
 * The results of a keyed step come from its threads or tasks as sibling substreams, which count as idle only while all
 * of them are. They wake at the same input, and the first to say so would otherwise move the next step's watermark past
 * the results that the others have yet to send.
 */
export class SiblingIdleness {
  private readonly saidIdle = new Set<Substream>();

  /** Gives a batch as the next step must see it, after an empty one for each sibling whose idleness changes with it. */
  *pass(batch: Batch, siblings: readonly Substream[]): Generator<Batch> {
    if (batch.idle) this.saidIdle.add(batch.substream);
    else this.saidIdle.delete(batch.substream);
    const open = siblings.filter(({ closed }) => !closed);
    const idle = open.every((substream) => this.saidIdle.has(substream));
    for (const substream of open) {
      if (substream !== batch.substream && substream.idle !== idle)
        yield batchOf({ substream, watermarkMs: substream.watermarkMs, idle });
    }
    yield batchOf({ ...batch, idle }, batch);
  }
}
