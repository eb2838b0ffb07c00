import type { DeadLetter } from "../../contracts/dead-letter.js";
import { TraceStore } from "../explain/trace-store.js";
import { hintsOf } from "../explain/hints.js";
import type { JobWatch } from "../explain/job-watch.js";
import { recordText } from "../explain/record-text.js";
import { type Metrics, metricsOf } from "../monitoring/metrics.js";
import { describePosition } from "../../runtime/dead-letter-router.js";
import type { LetterView, PartitionView, StepView, TimelineView, View } from "./protocol.js";
import { timelineOf, watermarkView } from "./timeline-view.js";

const MOST_LETTERS = 20;
const MOST_PARTITIONS = 200;
const MOST_HOT_KEYS = 8;
const HINTS_EVERY_MS = 2000;

export interface Query {
  /** The join's place among the joins. */
  readonly join: number;
  readonly key: string;
  /** The id of the record whose verdict is wanted, or NaN. */
  readonly record: number;
}

function partitionsOf({ partitions, keyedSteps }: Metrics): PartitionView[] {
  const views = partitions.map(({ name, watermark, ended, paused, lag }) => ({
    name,
    watermark: watermarkView(ended ? Infinity : watermark),
    paused,
    lag,
    holdsBack: keyedSteps.filter(({ heldBackBy }) => !ended && heldBackBy === name).map((step) => step.name),
  }));
  return views.filter(({ holdsBack }, at) => at < MOST_PARTITIONS || holdsBack.length > 0);
}

/** Makes the page's picture of one job, when the page asks. So a slow browser only sees fewer pictures. */
export class JobView {
  private readonly stores: readonly TraceStore[];
  private letters: DeadLetter[] = [];
  private hints: string[] = [];
  private nextHintsMs = 0;

  constructor(private readonly watch: JobWatch) {
    this.stores = TraceStore.joinsOf(watch).map((step) => new TraceStore(watch, step, "sample"));
    watch.job.outputs.onDeadLetters = (letters) => {
      this.letters = [...this.letters, ...letters.slice(-MOST_LETTERS)].slice(-MOST_LETTERS);
    };
  }

  async view(query: Query): Promise<Omit<View, "run" | "demo">> {
    const { watch } = this;
    const withEvidence = watch.outcome !== undefined || watch.uptimeMs >= this.nextHintsMs;
    await watch.refresh({ withEvidence, follow: query.key });
    if (withEvidence) {
      // While a job runs, the other side's records may simply be still to come.
      const hints = hintsOf(watch).filter(({ kind }) => watch.outcome ?? kind !== "no-overlap");
      this.hints = hints.map(({ step, text }) => (this.stores.length > 1 ? `${step}: ${text}` : text));
      this.nextHintsMs = watch.uptimeMs + HINTS_EVERY_MS;
    }
    const metrics = metricsOf(watch);
    const { state, uptimeMs, ledger, heldBytes, checkpoint, problems } = metrics;
    return {
      state,
      uptimeMs,
      ledger,
      heldBytes,
      checkpoint,
      threads: watch.job.settings.parallelism ?? 1,
      joins: this.stores.map(({ name }) => name),
      timeline: this.timeline(query),
      steps: this.steps(metrics),
      partitions: partitionsOf(metrics),
      hints: [...problems, ...this.hints],
      letters: this.letters.toReversed().map(letterView),
    };
  }

  private timeline({ join, key, record }: Query): TimelineView | undefined {
    const store = this.stores.at(join) ?? this.stores.at(0);
    if (!store) return undefined;
    const hotKeys = this.watch.latest.flatMap((thread) => thread.hotKeys?.[store.step] ?? []);
    return {
      ...timelineOf(store, key, record),
      hotKeys: hotKeys.sort(([, a], [, b]) => b - a).slice(0, MOST_HOT_KEYS),
    };
  }

  private steps({ flow, keyedSteps }: Metrics): StepView[] {
    const nodes = [...this.watch.plan.steps.keys()];
    return flow.map((step, at) => ({
      ...step,
      kind: nodes[at].kind,
      inputs: nodes[at].inputs.map((input) => nodes.indexOf(input)),
      held: keyedSteps.find(({ name }) => name === step.name)?.heldRecords,
    }));
  }
}

function letterView(letter: DeadLetter): LetterView {
  const { kind, reason, record } = letter;
  return { kind, place: describePosition(letter), reason: reason.slice(0, 500), record: recordText(record) };
}
