import type { Ledger } from "./ledger.js";

type Counts = Record<string, unknown>;

/** Adds to each number, and to each of the named entries that `total` has in a list. */
function addTo(total: Counts, part: Counts): void {
  for (const [name, value] of Object.entries(part)) {
    if (typeof value === "number") total[name] = ((total[name] as number | undefined) ?? 0) + value;
    else if (Array.isArray(value)) {
      for (const entry of total[name] as Counts[])
        addTo(entry, (value as Counts[]).find((other) => other.name === entry.name) ?? {});
    } else if (typeof value === "object") addTo(total[name] as Counts, value as Counts);
    else total[name] ??= value;
  }
}

/** A copy of the first ledger, with the counts of other threads and of earlier runs added. */
export function sumOfLedgers(first: Ledger, others: readonly Ledger[]): Ledger {
  const total = structuredClone(first);
  for (const other of others) addTo(total as unknown as Counts, other as unknown as Counts);
  return total;
}
