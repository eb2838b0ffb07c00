import { columnsUsed } from "../../planner/columns.js";
import { inStep } from "../../util/errors.js";
import type { Task } from "./task.js";

/**
 * Opens the first file of each input, which reads its first rows. Those show the columns of the output and whether
 * the times have zones, and both must be known where the results are made.
 */
export async function previewInputs({ plan, previews }: Task): Promise<void> {
  for (const [node, { name }] of plan.steps) {
    if (node.kind !== "source" || !node.source.sizeOf || !node.source.bounded) continue;
    const { source } = node;
    const controller = new AbortController();
    const { signal } = controller;
    const ignore = (): void => {};
    await inStep(name, async () => {
      const [partition] = await source.partitions!({ signal, addPartition: ignore });
      await source.read({
        partition,
        position: undefined,
        checkpoints: "off",
        addedLater: false,
        mode: "streaming",
        ...columnsUsed(plan, node),
        preview: (chunk) => previews.see(node, 0, chunk),
        signal,
        startAt: ignore,
        setCaughtUp: ignore,
        notify: ignore,
      });
    });
    controller.abort();
  }
}
