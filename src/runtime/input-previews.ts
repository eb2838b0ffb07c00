import { rowsOfChunk } from "../data/batch.js";
import type { Chunk } from "../data/chunk.js";
import { type Schema, unionOfSchemas } from "../data/schema.js";
import { ZoneCheck } from "../operators/time/zone-check.js";
import type { PlanNode, SourceNode } from "../plan/nodes.js";
import type { Plan } from "../plan/plan.js";
import { schemaOf } from "../planner/schemas.js";
import type { Transport } from "../transport/transport.js";

type SchemaNote = [source: string, partition: number, schema: Schema];

/** What the first rows of the sources have shown: their columns, and whether their times name a zone. All threads share it. */
export class InputPreviews {
  readonly zones: ZoneCheck;
  /** By the name of a source, and then by the number of a partition. */
  private readonly schemas = new Map<string, Schema[]>();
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
      unionOfSchemas(this.schemas.get(this.plan.steps.get(source)!.name)?.filter(Boolean) ?? []);
    let inputs = this.inputsOfSteps.get(node);
    if (!inputs) this.inputsOfSteps.set(node, (inputs = node.inputs.map((input) => schemaOf(input, ofSource))));
    return inputs;
  }

  /** False if the partition's schema was known. */
  private noteSchema(source: string, partition: number, schema: Schema): boolean {
    const schemas = this.schemas.get(source) ?? this.schemas.set(source, []).get(source)!;
    if (schemas[partition]) return false;
    schemas[partition] = schema;
    this.inputsOfSteps.clear();
    return true;
  }
}
