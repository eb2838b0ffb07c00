import { writeFile } from "node:fs/promises";
import { printable } from "../util/errors.js";
import type { Ledger } from "../data/ledger.js";
import { tryTo } from "../util/system-errors.js";

type Counts = Record<string, number>;

/** The counts of `always`, and those of `ifAny` that are not zero. */
function listed(always: Counts, ifAny: Counts = {}): string {
  const counts = [...Object.entries(always), ...Object.entries(ifAny).filter(([, count]) => count > 0)];
  return counts.map(([name, count]) => `${count} ${name.replace(/[A-Z]/g, (c) => ` ${c.toLowerCase()}`)}`).join(", ");
}

export function ledgerText(ledger: Ledger): string {
  const { sources, joins, windows, sinks, rejectedResults, deadLetters } = ledger;
  const rows = [
    ...sources.map(({ name, read, rejected, aheadOfClock }) => [name, listed({ read, rejected }, { aheadOfClock })]),
    ...joins.flatMap((join) =>
      (["left", "right"] as const).map((side) => {
        const { received, matched, unmatched, late, held, partlyLate } = join[side];
        return [`${join.name}, ${side}`, listed({ received, matched, unmatched, late }, { held, partlyLate })];
      }),
    ),
    ...windows.map(({ name, received, late, partlyLate }) => [name, listed({ received, late }, { partlyLate })]),
    ...sinks.map(({ name, written, counts }) => [name, listed({ written }, counts)]),
  ];
  if (deadLetters.count > 0) {
    const place = deadLetters.path === undefined ? "" : `, in ${deadLetters.path}`;
    rows.push(["dead letters", listed({ setAside: deadLetters.count }, { rejectedResults }) + place]);
  }
  const width = Math.min(40, Math.max(...rows.map(([name]) => name.length)));
  return rows.map(([name, counts]) => printable(`  ${name.padEnd(width)}  ${counts}`)).join("\n");
}

export async function writeLedger(path: string, ledger: Ledger): Promise<void> {
  await tryTo(`write ${path}`, () => writeFile(path, `${JSON.stringify(ledger, null, 2)}\n`));
}
