import type { Chunk, Rows } from "../data/chunk.js";
import type { ProjectedChunk } from "../data/projected-chunk.js";
import { fieldNamed } from "../data/schema.js";

/** Plain data, so that any thread can make it. */
export interface ResultMessage {
  readonly key: string | null;
  readonly value: string;
}

export function messagesOfResults({ values, rows }: Rows): ResultMessage[] {
  return values.map((value, at) => ({
    key: keyOfResult(value as ProjectedChunk, rows[at]),
    value: (value as Chunk).json(rows[at]),
  }));
}

function keyOfResult({ sides, projection }: ProjectedChunk, row: number): string | null {
  const side = sides[0].chunks[row] ? 0 : 1;
  const parts = projection.keyFields![side].map((name) => {
    const vector = sides[side].chunks[row]!.vector(fieldNamed(name));
    const text = vector.text(sides[side].rows[row]) ?? null;
    return text !== null && vector.meansMissing(text) ? null : text;
  });
  if (parts.includes(null)) return null;
  return parts.length === 1 ? parts[0] : JSON.stringify(parts);
}
