import {
  type Batch,
  BATCH_SIZE,
  batchOf,
  newColumns,
  type Message,
  type Progress,
  SIDE_COLUMNS,
} from "../data/batch.js";
import { Substream, type Partition } from "../data/substream.js";
import type { Emission, Operator } from "./operator.js";

export interface MergeInput {
  readonly substream: Substream;
  readonly side: number;
  /** These three tell what has been merged so far, which may be less than what has arrived. */
  watermarkMs: number;
  idle: boolean;
  closed: boolean;
  /** Runs of records that came with a watermark above the merged one, oldest first. */
  readonly lead: { watermarkMs: number; records: number }[];
  leadRecords: number;
}

/**
 * Makes one substream of all the substreams on both sides of a keyed step, in order of arrival.
 * Its watermark is the least of those that are neither idle nor closed, and never goes back.
 */
export class Merge implements Operator {
  readonly takesChunks = true;
  readonly inputs: MergeInput[] = [];
  readonly substream = new Substream([]);
  protected readonly columns = newColumns();
  protected watermarkMs = -Infinity;
  private readonly inputsBySide = [new Map<Substream, MergeInput>(), new Map<Substream, MergeInput>()];

  /** With several threads, a step's merge follows one for each input. That one is given the step's. */
  constructor(protected readonly stepMerge?: Merge) {}

  /** The partition that the step is waiting for. */
  get slowestPartition(): Partition | undefined {
    return (this.stepMerge ?? this).substream.slowestPartition();
  }

  *receive(message: Message, side: number): Generator<Emission> {
    if (message.kind === "open") {
      this.open(message.substream, side);
      if (this.inputs.length === 1) yield { kind: "open", substream: this.substream };
      return;
    }
    const input = this.inputsBySide[side].get(message.substream)!;
    if (message.kind === "batch") this.countLead(input, message);
    yield* this.merge(message, input);
    this.forgetLeadBehindWatermark();
    // A folder's thousands of files close from the first on, so the search starts at the last.
    if (!this.inputs.findLast(({ closed }) => !closed)) yield { kind: "close", substream: this.substream };
  }

  forgetLeadBehindWatermark(): void {
    const { watermarkMs } = this.stepMerge ?? this;
    for (const input of this.inputs) {
      while (input.lead.length > 0 && input.lead[0].watermarkMs <= watermarkMs) {
        input.leadRecords -= input.lead.shift()!.records;
      }
    }
  }

  protected *merge(message: Message, input: MergeInput): Generator<Batch> {
    if (message.kind !== "batch") {
      input.closed = true;
      return yield batchOf(this.progress());
    }
    let othersMs = Infinity;
    for (const other of this.inputs) {
      if (other !== input && !other.closed && !other.idle) othersMs = Math.min(othersMs, other.watermarkMs);
    }
    const { watermarks } = this.columns;
    const { length } = message.values;
    for (let index = 0; index < length; index++) {
      watermarks[index] = Math.max(this.watermarkMs, Math.min(message.watermarks[index], othersMs));
    }
    if (length > 0) this.watermarkMs = watermarks[length - 1];
    input.watermarkMs = message.watermarkMs;
    input.idle = message.idle;
    yield batchOf(this.progress(), { ...message, watermarks, sides: SIDE_COLUMNS[input.side] });
  }

  protected progress(): Progress {
    let leastActiveMs = Infinity;
    let mostIdleMs = -Infinity;
    for (const { closed, idle, watermarkMs } of this.inputs) {
      if (closed) continue;
      if (idle) mostIdleMs = Math.max(mostIdleMs, watermarkMs);
      else leastActiveMs = Math.min(leastActiveMs, watermarkMs);
    }
    // With all inputs idle, taking the furthest makes the result the same in whichever order they fell silent.
    const idle = leastActiveMs === Infinity;
    this.watermarkMs = Math.max(this.watermarkMs, idle ? mostIdleMs : leastActiveMs);
    return {
      substream: this.substream,
      watermarkMs: this.watermarkMs,
      idle: idle && this.inputs.some(({ closed }) => !closed),
    };
  }

  private open(substream: Substream, side: number): void {
    const input = { substream, side, watermarkMs: -Infinity, idle: false, closed: false, lead: [], leadRecords: 0 };
    this.inputs.push(input);
    this.inputsBySide[side].set(substream, input);
    this.substream.upstream.push(substream);
  }

  private countLead(input: MergeInput, { watermarkMs, values }: Batch): void {
    const last = input.lead.at(-1);
    input.leadRecords += values.length;
    if (last && last.records < BATCH_SIZE) {
      last.watermarkMs = watermarkMs;
      last.records += values.length;
    } else input.lead.push({ watermarkMs, records: values.length });
  }
}
