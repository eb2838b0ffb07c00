// An origin packs a record's partition and its line or offset into one number, so it fits a typed array.

export const MAX_PARTITIONS = 2 ** 16;

/** An origin is exact for offsets up to twice this. A split reader takes whole multiples of it off larger ones. */
export const OFFSET_SPAN = 2 ** 36;

export function originOf(partitionIndex: number, offset: number): number {
  return offset * MAX_PARTITIONS + partitionIndex;
}

/** What one more line or offset adds to an origin. */
export const NEXT_LINE = MAX_PARTITIONS;

/** Writes the origins of so many records that follow each other. */
export function fillInLine(origins: Float64Array, first: number, count: number): void {
  for (let index = 0, origin = first; index < count; index++, origin += NEXT_LINE) origins[index] = origin;
}

export function areInLine(origins: Float64Array, count: number): boolean {
  let origin = origins[0];
  for (let index = 1; index < count; index++) if (origins[index] !== (origin += NEXT_LINE)) return false;
  return true;
}

export function partitionIndexOf(origin: number): number {
  return origin % MAX_PARTITIONS;
}

export function offsetOf(origin: number): number {
  return Math.floor(origin / MAX_PARTITIONS);
}

/** After every real origin. */
export const LAST_ORIGIN = Number.MAX_SAFE_INTEGER;

/** By partition, and then by offset. */
export function compareOrigins(a: number, b: number): number {
  return partitionIndexOf(a) - partitionIndexOf(b) || a - b;
}

/** A number that orders origins as `compareOrigins` does. */
export function rankOfOrigin(origin: number): number {
  return partitionIndexOf(origin) * 2 * OFFSET_SPAN + offsetOf(origin);
}
