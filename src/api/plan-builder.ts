import { quoted, UsageError } from "../util/errors.js";
import type { PlanNode } from "../plan/nodes.js";
import type { ExecuteOptions, Named } from "./streams.js";

/** What the streams of one environment share: the sinks so far, the names of steps, and the way to run them. */
export class PlanBuilder {
  readonly uids = new Map<PlanNode, string>();
  readonly sinks: PlanNode[] = [];

  constructor(readonly execute: (options: ExecuteOptions) => Promise<unknown>) {}

  addSink(node: PlanNode): Named {
    this.sinks.push(Object.freeze(node));
    const named: Named = {
      uid: (name) => {
        this.name(node, name);
        return named;
      },
    };
    return named;
  }

  name(node: PlanNode, uid: string): void {
    if (typeof uid !== "string" || uid === "") throw new UsageError("uid() needs a name.");
    if ([...this.uids].some(([other, taken]) => taken === uid && other !== node)) {
      throw new UsageError(`Two steps have the uid ${quoted(uid)}. Give each its own.`);
    }
    this.uids.set(node, uid);
  }
}
