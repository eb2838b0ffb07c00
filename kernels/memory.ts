/** Memory from here on belongs to the caller, who lays out each call's inputs and outputs in it. */
export function firstFreeAddress(): usize {
  return (__heap_base + 63) & ~63;
}
