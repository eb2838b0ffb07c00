// How many threads a job takes.
import { availableParallelism } from "node:os";
import { isKeyed, type PlanNode, stepsBefore } from "../plan/nodes.js";
import type { Plan } from "../plan/plan.js";
import { quoted } from "../util/errors.js";
import { followsIndexJoin, isIndexJoin } from "./strategies.js";

/** A thread takes about as long to start as this much input takes to join. */
const BYTES_PER_THREAD = 16 * 2 ** 20;
const MOST_CHOSEN = 8;
/** Moving rows between threads doubles a join's processor time, so fewer threads than this gain nothing. */
const LEAST_CHOSEN = 4;

/** The steps that give at most one record for each that they take, in the same order. */
const ONE_TO_ONE: readonly PlanNode["kind"][] = ["source", "timestamps", "map", "filter", "mapAsync", "project"];

/**
 * Threads put a batch join's rows back in order by the places of their records in the sources. That needs each record to
 * have a place of its own, and the results to mix with no others. Gives the step for which that fails.
 */
function stepThatNeedsOneThread(plan: Plan): PlanNode | undefined {
  return [...plan.steps.keys()].find((node) =>
    isIndexJoin(plan, node)
      ? stepsBefore(node).some(({ kind }) => !ONE_TO_ONE.includes(kind))
      : node.kind === "union" && followsIndexJoin(plan, node),
  );
}

/** Zero unless every source is files. */
async function inputBytes({ steps }: Plan): Promise<number> {
  const context = { signal: AbortSignal.abort(), addPartition: (): void => {} };
  let bytes = 0;
  for (const node of steps.keys()) {
    if (node.kind !== "source") continue;
    const { source } = node;
    if (!source.anyThread || !source.sizeOf) return 0;
    for (const partition of (await source.partitions?.(context)) ?? [""])
      bytes += (await source.sizeOf(partition)).bytes;
  }
  return bytes;
}

/** As many as were asked for, unless the order of the rows would then differ from one thread's. */
export function allowedThreads(plan: Plan, requested: number, notify: (notice: string) => void): number {
  const step = requested > 1 && stepThatNeedsOneThread(plan);
  if (!step) return requested;
  notify(
    `The job runs on one thread, since only then can ${quoted(plan.steps.get(step)!.name)} keep the order of its input. ` +
      'With order: "time" (--order time) it can use more.',
  );
  return 1;
}

/** For a job that other threads can rebuild, and that names no number. It gives the same bytes on any number of them. */
export async function automaticThreads(plan: Plan, cores = availableParallelism()): Promise<number> {
  const keyed = [...plan.steps.keys()].filter(isKeyed);
  const keepsOrder =
    keyed.length > 0 && keyed.every((node) => isIndexJoin(plan, node)) && !stepThatNeedsOneThread(plan);
  const bytes = cores >= LEAST_CHOSEN && keepsOrder ? await inputBytes(plan) : 0;
  const threads = Math.min(cores, MOST_CHOSEN, Math.floor(bytes / BYTES_PER_THREAD));
  return threads >= LEAST_CHOSEN ? threads : 1;
}
