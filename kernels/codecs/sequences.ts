// The sequences of a Zstandard block: each is some literals and then a match (RFC 8878, section 3.1.1.3.2).
import { DAMAGED, NO_ROOM } from "../../src/kernels/codec-layout";
import { copyShort } from "../copy";
import * as fse from "./fse";
import { copyMatch } from "./matches";

// The three kinds of code, in the order of their tables in a block.
const LITERAL_LENGTH = 0;
const OFFSET = 1;
const MATCH_LENGTH = 2;

const PREDEFINED = 0;
const ONE_SYMBOL = 1;
const DESCRIBED = 2;

const TABLE_BYTES = 8 << 9;
const TABLES = memory.data(3 * TABLE_BYTES, 8);
/** By kind, the accuracy of its table, or -1 if the frame has had none. */
const LOGS = memory.data(3);

// prettier-ignore
const LITERAL_COUNTS = memory.data<i16>([
  4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1,
]);
// prettier-ignore
const OFFSET_COUNTS = memory.data<i16>([
  1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1,
]);
// prettier-ignore
const MATCH_COUNTS = memory.data<i16>([
  1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
  1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
]);
// The extra bits of the length codes, from the first that has any.
const LITERAL_BITS = memory.data<u8>([1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]);
const MATCH_BITS = memory.data<u8>([1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]);
const BASELINES = memory.data(4 * 53, 4);

let recent1: usize = 0;
let recent2: usize = 0;
let recent3: usize = 0;

export function startFrame(): void {
  memory.fill(LOGS, 255, 3);
  recent1 = 1;
  recent2 = 4;
  recent3 = 8;
}

function extraBitsOf(kind: i32, symbol: i32): i32 {
  if (kind === OFFSET) return symbol;
  const first = kind === LITERAL_LENGTH ? 16 : 32;
  return symbol < first ? 0 : load<u8>((kind === LITERAL_LENGTH ? LITERAL_BITS : MATCH_BITS) + symbol - first);
}

/** Returns the end of the table's description, or 0 if it is damaged. */
function readTable(kind: i32, mode: i32, from: usize, end: usize): usize {
  const table = TABLES + kind * TABLE_BYTES;
  const mostSymbols = kind === LITERAL_LENGTH ? 36 : kind === OFFSET ? 32 : 53;
  let log = 0;
  if (mode === PREDEFINED) {
    const counts = kind === LITERAL_LENGTH ? LITERAL_COUNTS : kind === OFFSET ? OFFSET_COUNTS : MATCH_COUNTS;
    fse.buildTable(table, counts, kind === OFFSET ? 29 : mostSymbols, (log = kind === OFFSET ? 5 : 6));
  } else if (mode === ONE_SYMBOL) {
    if (<i32>load<u8>(from) >= mostSymbols) return 0;
    store<u64>(table, load<u8>(from++));
  } else if (mode === DESCRIBED) {
    if ((from = fse.readCounts(from, end, kind === OFFSET ? 8 : 9, mostSymbols)) === 0) return 0;
    fse.buildTable(table, fse.COUNTS, fse.symbols, (log = fse.accuracy));
  } else return load<i8>(LOGS + kind) < 0 ? 0 : from;
  store<i8>(LOGS + kind, log);
  // Each code's values begin where those of the code before it end.
  for (
    let symbol = 0, baseline = kind === LITERAL_LENGTH ? 0 : kind === OFFSET ? 1 : 3;
    symbol < mostSymbols;
    symbol++
  ) {
    store<i32>(BASELINES + 4 * symbol, baseline);
    baseline += 1 << extraBitsOf(kind, symbol);
  }
  for (let entry = table; entry < table + (8 << log); entry += 8) {
    const symbol = load<i32>(entry, fse.BASELINE);
    store<usize>(entry, load<usize>(BASELINES + 4 * symbol), fse.BASELINE);
    store<u8>(entry, extraBitsOf(kind, symbol), fse.EXTRA_BITS);
  }
  return from;
}

/** Turns an offset's code into the distance of its match. The three smallest codes name recent distances. */
function distanceOf(code: usize, literals: usize): usize {
  const choice = code + <usize>(literals === 0);
  if (choice === 1) return recent1;
  const distance = code > 3 ? code - 3 : choice === 2 ? recent2 : choice === 3 ? recent3 : recent1 - 1;
  if (choice !== 2) recent3 = recent2;
  recent2 = recent1;
  return (recent1 = distance);
}

function valueOf(entry: usize, stream: usize, bit: i32): usize {
  return load<usize>(entry, fse.BASELINE) + fse.bitsAt(stream, bit, load<u8>(entry, fse.EXTRA_BITS));
}

/** Writes a block from `out` on, and returns its length. Matches may reach back to `frame`. */
// prettier-ignore
export function runSequences(
  from: usize, end: usize, literals: usize, literalsEnd: usize, frame: usize, out: usize, limit: usize,
): i32 {
  let count = <i32>load<u8>(from++);
  if (count === 255) count = <i32>load<u16>((from += 2) - 2) + 0x7f00;
  else if (count >= 128) count = ((count - 128) << 8) + <i32>load<u8>(from++);
  let to = out;
  if (count > 0) {
    const modes = <i32>load<u8>(from++);
    for (let kind = 0; kind < 3 && from !== 0; kind++) from = readTable(kind, (modes >> (6 - 2 * kind)) & 3, from, end);
    if (from === 0) return DAMAGED;
    const lengths = TABLES + LITERAL_LENGTH * TABLE_BYTES;
    const offsets = TABLES + OFFSET * TABLE_BYTES;
    const matches = TABLES + MATCH_LENGTH * TABLE_BYTES;
    let bit = fse.bitsOfStream(from, end);
    let length = lengths + 8 * fse.bitsAt(from, (bit -= load<u8>(LOGS, LITERAL_LENGTH)), load<u8>(LOGS, LITERAL_LENGTH));
    let offset = offsets + 8 * fse.bitsAt(from, (bit -= load<u8>(LOGS, OFFSET)), load<u8>(LOGS, OFFSET));
    let match = matches + 8 * fse.bitsAt(from, (bit -= load<u8>(LOGS, MATCH_LENGTH)), load<u8>(LOGS, MATCH_LENGTH));
    while (true) {
      const code = valueOf(offset, from, (bit -= load<u8>(offset, fse.EXTRA_BITS)));
      const matched = valueOf(match, from, (bit -= load<u8>(match, fse.EXTRA_BITS)));
      const copied = valueOf(length, from, (bit -= load<u8>(length, fse.EXTRA_BITS)));
      const distance = distanceOf(code, copied);
      if (bit < 0 || copied > literalsEnd - literals || distance - 1 >= to + copied - frame) return DAMAGED;
      if (copied + matched > limit - to) return NO_ROOM;
      copyShort(literals, to, copied);
      copyMatch(to + copied, distance, matched);
      literals += copied;
      to += copied + matched;
      if (--count === 0) break;
      length = fse.nextEntry(lengths, length, from, (bit -= load<u8>(length, fse.STATE_BITS)));
      match = fse.nextEntry(matches, match, from, (bit -= load<u8>(match, fse.STATE_BITS)));
      offset = fse.nextEntry(offsets, offset, from, (bit -= load<u8>(offset, fse.STATE_BITS)));
    }
    if (bit !== 0) return DAMAGED;
  } else if (from !== end) return DAMAGED;
  if (literalsEnd - literals > limit - to) return NO_ROOM;
  memory.copy(to, literals, literalsEnd - literals);
  return <i32>(to + literalsEnd - literals - out);
}
