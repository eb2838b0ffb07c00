import type { SourceLedger } from "../../data/ledger.js";
import type { Pipe } from "./pipe.js";
import { Frame } from "./protocol.js";

type Numbers = Record<string, unknown>;

/** This process's part of the ledger since its last answer. Flink keeps the totals, so that they survive it. */
export class Counts {
  private readonly parts = new Map<string, { path: readonly string[]; numbers: Numbers }>();

  /** The numbers at a path in the ledger. */
  at<T extends object>(path: readonly string[], zeros: T): T {
    const name = JSON.stringify(path);
    if (!this.parts.has(name)) this.parts.set(name, { path, numbers: zeros as Numbers });
    return this.parts.get(name)!.numbers as T;
  }

  ofSource(name: string): SourceLedger {
    return this.at(["sources", name], { name, read: 0, rejected: 0, aheadOfClock: 0 });
  }

  moveTo(pipe: Pipe): void {
    let start: number | undefined;
    for (const { path, numbers } of this.parts.values()) {
      for (const [field, amount] of Object.entries(numbers)) {
        if (typeof amount !== "number" || amount === 0) continue;
        start ??= pipe.open(Frame.COUNTS, 0);
        pipe.out.sizedText(JSON.stringify([...path, field]), "utf8");
        pipe.out.float64(amount);
        numbers[field] = 0;
      }
    }
    if (start !== undefined) pipe.out.closeSized(start);
  }
}
