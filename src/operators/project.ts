import { type Batch, batchOf, type Message, rowsOfChunk } from "../data/batch.js";
import { NO_ROW } from "../data/chunk.js";
import { ProjectedChunk, ProjectedFormat } from "../data/projected-chunk.js";
import { type SideRows, sideRowsOf } from "../data/projected-vectors.js";
import { ALL_FIELDS, type Projection, type ProjectionItem, sideIndexOf } from "../data/projection.js";
import { fieldNamed } from "../data/schema.js";
import type { TimeWindow } from "../time/window-grid.js";
import { quoted } from "../util/errors.js";
import type { Emission, Operator, StepContext } from "./operator.js";

/** Makes the chunks of `select` and `pairs`, for a join or a plain stream. */
export class Projector {
  private format: ProjectedFormat | undefined;
  /** The fields that no record has had so far, each with whether any record of its side has come. */
  private readonly unseen = new Map<ProjectionItem, boolean>();

  constructor(
    private readonly projection: Projection,
    private readonly context: StepContext,
  ) {
    for (const item of projection.items) {
      if (item.side !== "window" && item.field !== ALL_FIELDS) this.unseen.set(item, false);
    }
  }

  project(sides: readonly SideRows[], windows: readonly TimeWindow[]): ProjectedChunk {
    const inputs = this.context.inputSchemas();
    if (inputs !== this.format?.spec.inputs)
      this.format = new ProjectedFormat({ kind: "projected", projection: this.projection, inputs });
    for (const item of this.unseen.keys()) this.lookFor(item, sides[sideIndexOf(item)]);
    return new ProjectedChunk(this.format, sides, windows);
  }

  /** JSON has no header to check a name against, so a misspelt one shows only at the end. */
  reportUnseenFields(): void {
    for (const [{ side, field }, hadRecords] of this.unseen) {
      if (hadRecords)
        this.context.notify(
          `No ${side} record in the results has the field ${quoted(field)} that --select (select in the library) names.`,
        );
    }
  }

  private lookFor(item: ProjectionItem, { chunks, rows }: SideRows): void {
    const field = fieldNamed(item.field);
    for (const [at, chunk] of chunks.entries()) {
      if (chunk?.vector(field).json(rows[at]) !== undefined) return void this.unseen.delete(item);
      if (chunk) this.unseen.set(item, true);
    }
  }
}

/** `select` on a plain stream. */
export class Project implements Operator {
  readonly takesChunks = true;
  private readonly projector: Projector;
  private openSubstreams = 0;

  constructor(projection: Projection, context: StepContext) {
    this.projector = new Projector(projection, context);
  }

  receive(message: Message): Emission[] {
    if (message.kind !== "batch") this.openSubstreams += message.kind === "open" ? 1 : -1;
    if (this.openSubstreams === 0) this.projector.reportUnseenFields();
    return [message.kind === "batch" && message.values.length > 0 ? this.project(message) : message];
  }

  private project(batch: Batch): Batch {
    const { length } = batch.values;
    const left = sideRowsOf(batch.values.slice(), batch.rows.slice(0, length));
    const none = { chunks: new Array<null>(length).fill(null), rows: new Int16Array(length).fill(NO_ROW) };
    return batchOf(batch, { ...batch, ...rowsOfChunk(this.projector.project([left, none], []), 0, length) });
  }
}
