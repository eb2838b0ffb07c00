// A scenario's inputs as sources.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { csvSource, jsonSource, type Source } from "watersmeet";
import type { Row, Scenario } from "./scenario.js";

/** A position is the number of batches read. */
export function memorySources({ inputs }: Scenario, bounded: boolean): Source<Row, number>[] {
  return inputs.map((partitions, index) => ({
    name: `input ${index}`,
    bounded,
    partitions: () => partitions.map((_, partition) => String(partition)),
    *read({ partition, position = 0 }) {
      const batches = partitions[Number(partition)];
      for (let at = position; at < batches.length; at++) yield { records: batches[at].slice(), position: at + 1 };
    },
  }));
}

/** A folder for each input, and a file for each partition. Use them with the key styles "field" and "fields". */
export function fileSources({ inputs, isExact }: Scenario, format: "csv" | "jsonl", folder: string): Source<Row>[] {
  const lineOf = (row: Row) => {
    const written = { ...row, time: new Date(row.time).toISOString() };
    return `${format === "csv" ? Object.values(written).join() : JSON.stringify(written)}\n`;
  };
  return inputs.map((partitions, index) => {
    const path = join(folder, `input-${index}`);
    mkdirSync(path, { recursive: true });
    for (const [partition, batches] of partitions.entries()) {
      const header = format === "csv" ? `id,a,b,time${isExact ? ",nanos,at" : ""}\n` : "";
      writeFileSync(join(path, `${partition}.${format}`), header + batches.flat().map(lineOf).join(""));
    }
    return format === "csv" ? csvSource<Row>(path) : jsonSource<Row>(path);
  });
}
