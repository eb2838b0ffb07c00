// What the command says under the ledger.
import { writeFile } from "node:fs/promises";
import type { Environment } from "../api/environment.js";
import { printable } from "../util/errors.js";
import { tryTo } from "../util/system-errors.js";
import type { WatchFlags } from "./watch-flags.js";

export async function showHints(env: Environment): Promise<void> {
  const hints = await env.hints();
  const { joins, windows } = env.ledger()!;
  const isNamed = joins.length + windows.length > 1;
  for (const { step, text } of hints) console.error("%s", printable(`Hint${isNamed ? ` for ${step}` : ""}: ${text}`));
}

export async function showExplanation(env: Environment, { explainJson: path, logFormat }: WatchFlags): Promise<void> {
  const explanation = await env.explanation();
  if (!explanation) return;
  const { explanationText } = await import("../observe/explain/verdict-text.js");
  if (logFormat !== "json") console.error("%s", explanationText(explanation));
  // It holds records, so it is private as dead letters are.
  const write = (): Promise<void> => writeFile(path!, `${JSON.stringify(explanation, null, 2)}\n`, { mode: 0o600 });
  if (path) await tryTo(`write ${path}`, write);
}
