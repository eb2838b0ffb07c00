import { bufferOf, copyShared } from "./byte-writer.js";

type Numbers = Uint8Array | Int32Array | Float64Array;

/** Gives a copy of a typed array. */
export type Copy = <Items extends Numbers>(items: Items) => Items;

export const ownCopy: Copy = (items) => items.slice() as typeof items;

/** Lays copies out one after another in a buffer, between two offsets. One that does not fit gets a buffer of its own. */
export function arenaIn(buffer: ArrayBufferLike, offset: number, end: number): Copy {
  let free = offset;
  return (items) => {
    const start = Math.ceil(free / 8) * 8;
    if (start + items.byteLength > end) return ownCopy(items);
    const copy = new (items.constructor as new (...view: unknown[]) => typeof items)(buffer, start, items.length);
    copyShared(items, bufferOf(copy), 0);
    free = start + items.byteLength;
    return copy;
  };
}
