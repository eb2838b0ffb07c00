// Zstandard's frames and blocks (RFC 8878). It takes no dictionaries, and does not check a frame's checksum.
import { DAMAGED, NO_ROOM } from "../../src/kernels/codec-layout";
import { decodeLiterals, readCodes } from "./huffman";
import { runSequences, startFrame } from "./sequences";

const FRAME: u32 = 0xfd2fb528;
const SKIPPABLE_FRAME: u32 = 0x184d2a50;
const MOST_BLOCK_BYTES: u32 = 1 << 17;

// The kinds of block, and of a block's literals.
const RAW = 0;
const REPEATED = 1;
const COMPRESSED = 2;

const LITERALS = memory.data(MOST_BLOCK_BYTES + 32);
let hasCodes = false;

function decompressBlock(from: usize, end: usize, frame: usize, out: usize, limit: usize): i32 {
  const header = load<u64>(from);
  const kind = (<i32>header) & 3;
  const form = (<i32>(header >> 2)) & 3;
  let literals = LITERALS;
  let count: u32;
  let stored: usize;
  if (kind < COMPRESSED) {
    count =
      form === 1
        ? ((<u32>header) >> 4) & 0xfff
        : form === 3
          ? ((<u32>header) >> 4) & 0xfffff
          : ((<u32>header) >> 3) & 31;
    stored = kind === RAW ? count : <u32>1;
    from += form === 1 ? 2 : form === 3 ? 3 : 1;
  } else {
    const bits = 4 * max(form, 1) + 6;
    count = (<u32>(header >> 4)) & ((1 << bits) - 1);
    stored = (<u32>(header >> (4 + bits))) & ((1 << bits) - 1);
    from += max(form, 1) + 2;
  }
  if (count > MOST_BLOCK_BYTES || from >= end || stored >= end - from) return DAMAGED;
  const sequences = from + stored;
  if (kind === RAW) literals = from;
  else if (kind === REPEATED) memory.fill(literals, load<u8>(from), count);
  else {
    if (kind === COMPRESSED) hasCodes = (from = readCodes(from, sequences)) !== 0;
    if (!hasCodes || !decodeLiterals(from, sequences, form !== 0, literals, count)) return DAMAGED;
  }
  return runSequences(sequences, end, literals, literals + count, frame, out, limit);
}

/** Returns the length of what it wrote. */
export function decompressZstd(from: usize, end: usize, out: usize, room: usize): i32 {
  const limit = out + room;
  let to = out;
  while (from < end) {
    if (end - from < 8) return DAMAGED;
    if ((load<u32>(from) & ~15) === SKIPPABLE_FRAME) {
      if (load<usize>(from, 4) > end - from - 8) return DAMAGED;
      from += 8 + load<u32>(from, 4);
      continue;
    }
    const flags = <i32>load<u8>(from, 4);
    const isOneSegment = (flags >> 5) & 1;
    if (load<u32>(from) !== FRAME || (flags & 0b1011) !== 0) return DAMAGED;
    const sizeBytes = flags >> 6 === 0 ? isOneSegment : 1 << (flags >> 6);
    from += 6 - isOneSegment + sizeBytes;
    const frame = to;
    hasCodes = false;
    startFrame();
    for (let isLast = false; !isLast;) {
      const header = load<u32>(from) & 0xffffff;
      const kind = (<i32>(header >> 1)) & 3;
      const stored: usize = kind === REPEATED ? 1 : header >> 3;
      let length = <i32>(header >> 3);
      isLast = (header & 1) !== 0;
      if ((from += 3) > end || stored > end - from || kind > COMPRESSED) return DAMAGED;
      if (kind === COMPRESSED) length = decompressBlock(from, from + stored, frame, to, limit);
      else if (<usize>length > limit - to) return NO_ROOM;
      else if (kind === RAW) memory.copy(to, from, length);
      else memory.fill(to, load<u8>(from), length);
      if (length < 0) return length;
      from += stored;
      to += length;
    }
    from += flags & 4;
  }
  return from === end ? <i32>(to - out) : DAMAGED;
}
