/** Slots, key ids and list links start at 1, so that a fresh typed array is full of "none". */
export const NONE = 0;

type NumberArray =
  Int16Array<ArrayBuffer> | Int32Array<ArrayBuffer> | Float64Array<ArrayBuffer> | Uint8Array<ArrayBuffer>;

/** A longer copy of the array, with room for the index. */
export function grown<A extends NumberArray>(array: A, index: number, factor = 2): A {
  const longer = new (array.constructor as new (length: number) => A)(Math.max(array.length * factor, index + 1));
  longer.set(array);
  return longer;
}

/** A list of 32-bit integers that the garbage collector need not look into. */
export class IntList {
  items = new Int32Array(8);
  length = 0;

  push(item: number): void {
    if (this.length === this.items.length) this.items = grown(this.items, this.length);
    this.items[this.length++] = item;
  }

  reserve(more: number): void {
    if (this.length + more > this.items.length) this.items = grown(this.items, this.length + more);
  }

  pushAll(from: Int32Array, start: number, end: number): void {
    let to = this.length;
    this.reserve(end - start);
    const { items } = this;
    this.length += end - start;
    // A long run is copied faster as a block.
    if (end - start >= 64) items.set(from.subarray(start, end), to);
    else for (let at = start; at < end; at++) items[to++] = from[at];
  }
}

/** The first index from `start` at which `isAfter` holds, given that it holds from some index to the end. */
export function firstIndexWhere<T>(items: readonly T[], isAfter: (item: T) => boolean, start = 0): number {
  let low = start;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isAfter(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
