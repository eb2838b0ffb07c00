import { rowsOfChunk } from "../data/batch.js";
import type { Chunk } from "../data/chunk.js";
import { type Schema, unionOfSchemas } from "../data/schema.js";
import { ZoneCheck } from "../operators/time/zone-check.js";
import type { PlanNode, SourceNode } from "../plan/nodes.js";
import type { Plan } from "../plan/plan.js";
import { schemaOf } from "../planner/schemas.js";
import type { Transport } from "../transport/transport.js";

type SchemaNote = [source: string, partition: number, schema: Schema];

interface SourceSchemas {
  readonly seen: Set<number>;
  /** By a schema's JSON, the first partition that has it. A folder's thousands of files mostly have the same. */
  readonly firsts: Map<string, number>;
  /** Only those that no earlier partition is known to have. */
  readonly byPartition: Schema[];
}

/** What the first rows of the sources have shown: their columns, and whether their times name a zone. All threads share it. */
export class InputPreviews {
  readonly zones: ZoneCheck;
  /** By the name of a source. */
  private readonly schemas = new Map<string, SourceSchemas>();
  private readonly inputsOfSteps = new Map<PlanNode, readonly Schema[]>();

  constructor(
    private readonly plan: Plan,
    private readonly transport?: Transport,
  ) {
    this.zones = new ZoneCheck(plan, (...note) => transport?.tell("zone", note));
    transport?.listen("zone", (note: [string, boolean]) => this.zones.note(...note));
    transport?.listen("schema", (note: SchemaNote) => this.noteSchema(...note));
  }

  see(source: SourceNode, partition: number, chunk: Chunk): void {
    const note: SchemaNote = [this.plan.steps.get(source)!.name, partition, chunk.schema];
    if (this.noteSchema(...note)) this.transport?.tell("schema", note);
    for (const node of this.plan.steps.keys()) {
      if (node.kind === "timestamps" && node.inputs[0] === source)
        this.zones.see(node, rowsOfChunk(chunk, 0, chunk.size));
    }
  }

  /** The schema of each input of a step. It is the same array for as long as nothing new is known. */
  inputsOf(node: PlanNode): readonly Schema[] {
    const ofSource = (source: SourceNode): Schema =>
      unionOfSchemas(this.schemas.get(this.plan.steps.get(source)!.name)?.byPartition.filter(Boolean) ?? []);
    let inputs = this.inputsOfSteps.get(node);
    if (!inputs) this.inputsOfSteps.set(node, (inputs = node.inputs.map((input) => schemaOf(input, ofSource))));
    return inputs;
  }

  /** False if it adds nothing to what is known. */
  private noteSchema(source: string, partition: number, schema: Schema): boolean {
    if (!this.schemas.has(source)) this.schemas.set(source, { seen: new Set(), firsts: new Map(), byPartition: [] });
    const { seen, firsts, byPartition } = this.schemas.get(source)!;
    if (seen.has(partition)) return false;
    seen.add(partition);
    const text = JSON.stringify(schema);
    if (partition > (firsts.get(text) ?? Infinity)) return false;
    firsts.set(text, partition);
    byPartition[partition] = schema;
    this.inputsOfSteps.clear();
    return true;
  }
}
