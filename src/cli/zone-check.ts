import { BadRecord, UsageError } from "../util/errors.js";
import type { TextChunk } from "../formats/text/text-chunk.js";
import type { TimeOptions } from "../time/parse-time.js";

const JUDGED_ROWS = 1024;

/** StructuralIndex a join of times that name their zone with times that don't, which would be wrong by hours without showing it. */
export class ZoneCheck {
  private readonly hasZone = new Map<"left" | "right", boolean>();
  private readonly settled = new Set<"left" | "right">();

  /** Judges a side by its first thousand rows or so with a time that can be read. Epoch numbers go with either kind. */
  see(side: "left" | "right", chunk: TextChunk, field: string, options: TimeOptions): void {
    if (this.settled.has(side)) return;
    const { timeReader } = chunk.format;
    for (let row = 0; row < chunk.size && !this.hasZone.get(side); row++) {
      if (row % JUDGED_ROWS === 0 && this.settled.has(side)) break;
      try {
        chunk.timeMs(row, field);
      } catch (error) {
        if (error instanceof BadRecord) continue;
        throw error;
      }
      this.settled.add(side);
      const { lastHadZone } = timeReader;
      if (lastHadZone || (lastHadZone === false && options.zone === undefined)) this.hasZone.set(side, lastHadZone);
    }
    if (new Set(this.hasZone.values()).size < 2) return;
    const [bare, zoned] = this.hasZone.get("left") ? ["right", "left"] : ["left", "right"];
    throw new UsageError(
      `The ${zoned} input's times name their zone, and the ${bare} input's don't. ` +
        "Say which zone those are in, such as --time-zone UTC or --time-zone Asia/Shanghai.",
    );
  }
}
