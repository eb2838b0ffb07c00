// Gives each distinct key a record, through a hash table with linear probing. Records and keys are known by word indexes.
import { KEY_HASH, KEY_WORDS, LEFT_OUT, NULL_KEY } from "../../src/kernels/join-layout";
import { keepLoads } from "../memory";
import { keyWordCount, nextRecord, setWord, word } from "./words";

/** So many look-ups wait for memory together. More would push each other's pages out of the TLB. */
const GROUP = 128;
/** A key with no words, and the record of all the keys that the table lacks. Its lists are empty. */
const NOTHING = <u32>(memory.data(32, 8) / 4);

/** A bucket is a hash and a record, or two zeros. */
let table: usize = 0;
let buckets: u32 = 0;
let keys: u32 = 0;
let freeRecord: u32 = 0;

export function startKeys(): void {
  buckets = keys = 0;
}

export function keyCount(): u32 {
  return keys;
}

/** New records go from this word on. */
export function useRecords(first: u32): void {
  freeRecord = first;
}

export function recordsEnd(): u32 {
  return freeRecord;
}

/** It goes by the hash's high bits, so that a larger table is filled in the order of the smaller. */
function homeOf(hash: u32): usize {
  return table + 8 * <usize>((<u64>(hash * 0x9e3779b1) * buckets) >> 32);
}

function after(bucket: usize): usize {
  return bucket + 8 === table + 8 * buckets ? table : bucket + 8;
}

/** Moves all keys to a new table. */
export function useTable(at: usize, size: u32): void {
  const oldEnd = table + 8 * buckets;
  let old = table;
  memory.fill((table = at), 0, 8 * (buckets = size));
  for (; old < oldEnd; old += 8) {
    if (load<u32>(old, 4) === 0) continue;
    let bucket = homeOf(load<u32>(old));
    while (load<u32>(bucket, 4) !== 0) bucket = after(bucket);
    store<u64>(bucket, load<u64>(old));
  }
}

function areEqual(a: u32, b: u32): bool {
  for (const end = a + keyWordCount(a); a < end; a++, b++) if (word(a) !== word(b)) return false;
  return true;
}

function addRecord(key: u32, hash: u32): u32 {
  const record = freeRecord;
  v128.store(<usize>record * 4, i32x4.splat(0));
  setWord(record + KEY_HASH, hash);
  for (let at: u32 = 0, count = keyWordCount(key); at < count; at += 4) {
    v128.store(<usize>(record + KEY_WORDS + at) * 4, v128.load(<usize>(key + at) * 4));
  }
  freeRecord = nextRecord(record);
  keys++;
  return record;
}

function recordOf(key: u32, hash: u32, adds: bool): u32 {
  let bucket = homeOf(hash);
  for (let record: u32 = 0; (record = load<u32>(bucket, 4)) !== 0; bucket = after(bucket)) {
    if (load<u32>(bucket) === hash && areEqual(key, record + KEY_WORDS)) return record;
  }
  if (!adds) return NOTHING;
  store<u32>(bucket, hash);
  store<u32>(bucket, addRecord(key, hash), 4);
  return load<u32>(bucket, 4);
}

/** Loads that do not depend on each other wait for memory together: first the buckets, and then the likely records. */
function prefetch(hashes: usize, end: usize): void {
  let sum: u32 = 0;
  for (let at = hashes; at < end; at += 4) sum += load<u32>(homeOf(load<u32>(at)));
  for (let at = hashes; at < end; at += 4) {
    const hash = load<u32>(at);
    const home = homeOf(hash);
    const bucket = select(home, home + 8, load<u32>(home) === hash);
    const record = select(load<u32>(bucket, 4), NOTHING, load<u32>(bucket) === hash);
    sum += word(record) + word(record + KEY_WORDS + 2);
  }
  keepLoads(sum);
}

/**
 * Writes the list of each row's key and side, or 0 for a row that is left out. If it `adds`, the rows are counted there,
 * and there must be room for their keys. Each offset counts words from `words`.
 */
export function lookUp(
  rows: i32,
  words: u32,
  offsets: usize,
  hashes: usize,
  side: u32,
  adds: bool,
  lists: usize,
): void {
  for (let row = 0; row < rows; row++) {
    if (row % GROUP === 0) prefetch(hashes + 4 * row, hashes + 4 * min(row + GROUP, rows));
    const offset = load<i32>(offsets + 4 * row);
    let list: u32 = 0;
    if (offset === NULL_KEY) list = (adds ? addRecord(NOTHING, 0) : NOTHING) + side;
    else if (offset !== LEFT_OUT) list = recordOf(words + offset, load<u32>(hashes + 4 * row), adds) + side;
    store<u32>(lists + 4 * row, list);
    if (adds && list !== 0) setWord(list, word(list) + 1);
  }
}
