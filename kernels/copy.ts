/** Faster than `memory.copy` for a few bytes. It may read and write 16 bytes too many. */
export function copyShort(from: usize, to: usize, length: usize): void {
  let at: usize = 0;
  do v128.store(to + at, v128.load(from + at));
  while ((at += 16) < length);
}
