// How many threads a job takes.
import { availableParallelism } from "node:os";
import type { PartitionSize } from "../contracts/source.js";
import { type PlanNode, type SourceNode, stepsBefore } from "../plan/nodes.js";
import type { Plan } from "../plan/plan.js";
import { quoted } from "../util/errors.js";
import { followsIndexJoin, isIndexJoin } from "./strategies.js";

/** Each further thread adds about as much processor time as one thread needs to join this much input. */
const BYTES_PER_THREAD = 128 * 2 ** 20;
const MOST_CHOSEN = 8;
/** Moving rows between threads doubles a join's processor time, so fewer threads than this gain nothing. */
const LEAST_CHOSEN = 4;

/** Whether a step gives at most one record for each that it takes, in the same order. */
const IS_ONE_TO_ONE: Readonly<Record<PlanNode["kind"], boolean>> = {
  source: true,
  timestamps: true,
  map: true,
  filter: true,
  mapAsync: true,
  project: true,
  flatMap: false,
  union: false,
  join: false,
  aggregate: false,
  process: false,
  lateRecords: false,
  sideOutput: false,
  forEach: false,
  sink: false,
};

/** The size of each partition. Undefined for a source that cannot tell. */
async function sizesOf({ source }: SourceNode): Promise<PartitionSize[] | undefined> {
  if (!source.sizeOf) return undefined;
  const listed = new AbortController();
  const partitions = await source.partitions?.({ signal: listed.signal, addPartition: () => {} });
  listed.abort();
  const sizes: PartitionSize[] = [];
  for (const partition of partitions ?? [""]) sizes.push(await source.sizeOf(partition));
  return sizes;
}

/**
 * Threads put a batch join's rows back in order by the origins of their records. That needs each record to have an
 * origin of its own, and the results to mix with no others. Gives the step for which that fails.
 */
async function stepThatNeedsOneThread(plan: Plan): Promise<PlanNode | undefined> {
  for (const node of plan.steps.keys()) {
    if (node.kind === "union" && followsIndexJoin(plan, node)) return node;
    for (const before of isIndexJoin(plan, node) ? stepsBefore(node) : []) {
      const sizes = before.kind === "source" ? await sizesOf(before) : undefined;
      if (!IS_ONE_TO_ONE[before.kind] || sizes?.some(({ sharesLines }) => sharesLines)) return node;
    }
  }
  return undefined;
}

/** As many as were asked for, unless the order of the rows would then differ from one thread's. */
export async function allowedThreads(plan: Plan, requested: number, notify: (notice: string) => void): Promise<number> {
  const step = await stepThatNeedsOneThread(plan);
  if (!step) return requested;
  notify(
    `The job runs on one thread, since only then can ${quoted(plan.steps.get(step)!.name)} keep the order of its input. ` +
      'With order: "time" (--order time) it can use more.',
  );
  return 1;
}

/** For a job that other threads can rebuild, and that names no number. It must give the same bytes on any number. */
export async function automaticThreads(plan: Plan, cores = availableParallelism()): Promise<number> {
  const nodes = [...plan.steps.keys()];
  if (cores < LEAST_CHOSEN || !nodes.every((node) => node.kind !== "sink" || followsIndexJoin(plan, node))) return 1;
  let bytes = 0;
  for (const node of nodes) {
    const sizes = node.kind === "source" ? await sizesOf(node) : [];
    if (!sizes) return 1;
    for (const size of sizes) bytes += size.bytes;
  }
  const threads = Math.min(cores, MOST_CHOSEN, Math.floor(bytes / BYTES_PER_THREAD));
  return threads >= LEAST_CHOSEN && !(await stepThatNeedsOneThread(plan)) ? threads : 1;
}
