import { RIGHT } from "../../data/batch.js";
import type { TimeRule } from "../../plan/time-rule.js";
import { describePosition } from "../../runtime/dead-letter-router.js";
import { fractionalMs } from "../../time/exact-time.js";
import { printable, quoted } from "../../util/errors.js";
import { countText, listText, spanText, timeText } from "../../util/words.js";
import type { RecordRef } from "./findings.js";
import type { Circumstances, Explanation, Finding, Subject, Verdict, VerdictLateness } from "./verdict.js";

const MOST_NAMED = 3;

type Facts = Subject & Finding & Circumstances;
type Of<Kind> = Extract<Facts, { kind: Kind }>;

function named({ position, timestamp, nanos }: RecordRef): string {
  return `${describePosition(position)} at ${timeText(timestamp, nanos)}`;
}

function otherSide({ side }: Subject): string {
  return side === "left" ? "right" : "left";
}

function matchedText(facts: Of<"matched">): string {
  const { partners, pairs = 0 } = facts;
  if (partners.length === 0) return `It matched a ${otherSide(facts)} record that is no longer known.`;
  const names = partners.slice(0, MOST_NAMED).map(named);
  const total = pairs > names.length ? `, in ${pairs} pairs` : "";
  return `It matched ${listText(partners.length > MOST_NAMED ? [...names, "more"] : names)}${total}.`;
}

function lateText({ byMs, watermark, setBy, partly }: VerdictLateness, rule: TimeRule): string {
  const stood = `the watermark stood at ${timeText(watermark)}${setBy ? `, set by ${named(setBy)}` : ""}`;
  if (partly) return `It was late by ${spanText(byMs)} for the first of its windows: ${stood}.`;
  if (rule.kind !== "window") return `It was late by ${spanText(byMs)}: ${stood}.`;
  return `It was late by ${spanText(byMs)}: ${stood}. That much more out-of-orderness would have kept its window open.`;
}

function waitingText({ untilWatermark, waitingFor, partner }: Of<"waiting">, rule: TimeRule): string {
  if (untilWatermark === undefined)
    return "It is still waiting for a left record, until a later right one replaces it.";
  const sides = waitingFor.map(({ side, timestamp }) => `the ${side} side reaches ${timeText(timestamp)}`);
  const isShared = waitingFor.length === 2 && waitingFor[0].timestamp === waitingFor[1].timestamp;
  const until = isShared
    ? `both sides reach ${timeText(waitingFor[0].timestamp)}`
    : listText(sides) || `the ${rule.usesClock ? "clock" : "watermark"} reaches ${timeText(untilWatermark)}`;
  return `It is still waiting, until ${until}.${partner ? ` It shares a window with ${named(partner)}.` : ""}`;
}

function missedBoundText({ partner, bound, byMs, side }: Of<"missed-bound">, rule: TimeRule): string {
  const nearest = `Its nearest partner, ${named(partner)},`;
  if (rule.kind !== "asof") return `${nearest} missed the ${bound} bound by ${spanText(byMs)}.`;
  if (bound === "upper") {
    const when = side === "left" ? "after" : "before";
    return `${nearest} is ${spanText(byMs)} ${when} it, and an as-of join takes no right record from after the left one.`;
  }
  const { toMs, toNanos } = rule.partnersOf(RIGHT, 0, 0);
  const limit = spanText(fractionalMs(toMs, toNanos));
  return `${nearest} is ${spanText(byMs)} too ${side === "left" ? "old" : "far ahead"} for the limit of ${limit}.`;
}

function otherWindowText(
  { partner, window, byMs, windowsAway, timestamp }: Of<"other-window">,
  rule: TimeRule,
): string {
  const nearest = `Its nearest partner, ${named(partner)},`;
  const span = `[${timeText(window.start)}, ${timeText(window.end)})`;
  const isAfter = partner.timestamp > timestamp;
  if (rule.gapMs !== undefined) {
    return byMs === 0
      ? `${nearest} is not in its session ${span}, for one of the two came after the other's session had closed.`
      : `${nearest} is not in its session ${span}. A gap that is ${spanText(byMs)} longer would have joined them.`;
  }
  const away = Math.abs(windowsAway ?? 0);
  const place =
    away === 0
      ? "between windows"
      : away === 1
        ? `in the ${isAfter ? "next" : "previous"} window`
        : `${away} windows ${isAfter ? "later" : "earlier"}`;
  return `${nearest} fell ${place}, and missed this record's window ${span} by ${spanText(byMs)}.`;
}

function findingText(facts: Facts, rule: TimeRule): string {
  switch (facts.kind) {
    case "matched":
      return matchedText(facts);
    case "late":
      return "";
    case "waiting":
      return waitingText(facts, rule);
    case "partner-late":
      return `Its partner, ${named(facts.partner)}, came too late.`;
    case "missed-bound":
      return missedBoundText(facts, rule);
    case "other-window":
      return otherWindowText(facts, rule);
    case "superseded":
      return facts.by
        ? `A later right record, ${named(facts.by)}, replaced it before ${named(facts.partner)} could take it.`
        : `A later right record replaced it before ${named(facts.partner)} could take it.`;
    case "between-windows":
      return "It fell in a gap between two windows.";
    case "no-key":
      return "Its key is missing, so it can match nothing.";
    case "similar-key":
    case "no-partner":
      return facts.partial ? "It found no partner." : `No ${otherSide(facts)} record has had this key.`;
  }
}

export function textOf(facts: Facts, rule: TimeRule): string {
  const { lateness, similar, partial, kind } = facts;
  const isAboutOthers = ["missed-bound", "other-window", "no-partner", "similar-key"].includes(kind);
  return [
    findingText(facts, rule),
    lateness && lateText(lateness, rule),
    similar &&
      `The ${otherSide(facts)} key ${quoted(similar.key)}, of ${named(similar)}, differs only in ${listText(similar.differsIn)}.`,
    partial && isAboutOthers && "Not every record was kept, so a nearer one may be missing here.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** Three lines for a terminal. */
export function verdictLines(verdict: Verdict): string[] {
  const record = verdict.record.length > 200 ? `${verdict.record.slice(0, 200)}…` : verdict.record;
  return [`${verdict.side}, ${named(verdict)}`, `  ${record}`, `  ${verdict.text}`].map(printable);
}

/** A verdict on its own, as a live job gives it. */
export function formatVerdict(verdict: Verdict): string {
  return `Key ${quoted(verdict.key ?? "")} in ${quoted(verdict.join)}: ${verdictLines(verdict).join("\n")}`;
}

/** The verdicts of each join, as the command shows them under the ledger. */
export function formatExplanation({ key, joins }: Explanation): string {
  if (joins.length === 0) return "The job has no join to explain.";
  const texts = joins.map(({ join, verdicts, forgotten, similarKeys }) => {
    const lines = verdicts.flatMap(verdictLines);
    if (forgotten > 0) lines.unshift(`The first ${countText(forgotten, "record")} of this key are left out.`);
    if (verdicts.length === 0) {
      const similar = similarKeys.length > 0 ? ` These look like it: ${similarKeys.map(quoted).join(", ")}.` : "";
      lines.push(`No record with this key reached the join.${similar}`);
    }
    return `Key ${quoted(key)} in ${quoted(join)}:\n  ${lines.join("\n  ")}`;
  });
  return texts.join("\n");
}
