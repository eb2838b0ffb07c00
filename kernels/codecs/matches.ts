import { copyShort } from "../copy";

/** Repeats the bytes that lie `offset` back, which may overlap those being written. It may write 16 bytes too many. */
export function copyMatch(to: usize, offset: usize, length: usize): void {
  if (offset >= 16) return copyShort(to - offset, to, length);
  // Words, since a load that spans several recent stores has to wait for them all.
  if (offset >= 8 || offset >= length) {
    for (let at: usize = 0; at < length; at += 8) store<u64>(to + at, load<u64>(to + at - offset));
  } else for (let at: usize = 0; at < length; at++) store<u8>(to + at, load<u8>(to + at - offset));
}
