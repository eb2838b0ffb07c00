// Snappy's raw format.
import { DAMAGED, NO_ROOM } from "../../src/kernels/codec-layout";
import { copyShort } from "../copy";
import { afterVarint, readVarint } from "../varint";
import { copyMatch } from "./matches";

/** Returns the length of what it wrote. */
export function decompressSnappy(from: usize, end: usize, out: usize, room: usize): i32 {
  const total = readVarint(from, end);
  if (total > <u64>room) return NO_ROOM;
  const last = out + <usize>total;
  let to = out;
  from = afterVarint;
  while (from < end) {
    const tag = <u32>load<u8>(from);
    const next = load<u32>(from, 1);
    let length: usize = (tag >> 2) + 1;
    if ((tag & 3) === 0) {
      from++;
      if (length > 60) {
        from += length - 60;
        length = (next & (u32.MAX_VALUE >> (8 * (63 - (tag >> 2))))) + 1;
        if (from > end || length === 0) return DAMAGED;
      }
      if (length > end - from || length > last - to) return DAMAGED;
      copyShort(from, to, length);
      from += length;
    } else {
      let offset: usize = next;
      if ((tag & 3) === 1) {
        length = ((tag >> 2) & 7) + 4;
        offset = ((tag >> 5) << 8) | (next & 255);
        from += 2;
      } else if ((tag & 3) === 2) {
        offset = next & 0xffff;
        from += 3;
      } else from += 5;
      if (offset - 1 >= to - out || length > last - to) return DAMAGED;
      copyMatch(to, offset, length);
    }
    to += length;
  }
  return from === end && to === last ? <i32>total : DAMAGED;
}
