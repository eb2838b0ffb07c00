/** Memory from here on belongs to the caller, who lays out each call's inputs and outputs in it. */
export function firstFreeAddress(): usize {
  return (__heap_base + 63) & ~63;
}

const SINK = memory.data(4);

/** Takes the sum of loads that only bring memory into the cache, or the compiler would drop them. */
export function keepLoads(sum: u32): void {
  store<u32>(SINK, sum);
}
