import { inStep } from "../../util/errors.js";
import { fieldsNamed, type Plan } from "../../plan/plan.js";

/**
 * Opens the first file of each input, which reads its first rows. From those the command learns the columns of its
 * output and whether the times have zones, and it must know both where the results are made.
 */
export async function previewInputs(plan: Plan): Promise<void> {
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
        fields: fieldsNamed(plan, node),
        signal,
        startAt: ignore,
        setCaughtUp: ignore,
        notify: ignore,
      });
    });
    controller.abort();
  }
}
