// Gives each distinct key a record, through a hash table. Records and keys are known by word indexes.
// As in a Swiss table, a byte of each key's hash is its tag, and SIMD compares all the tags of a bucket at once.
import { BUCKET_BYTES, BUCKET_KEYS, KEY_HASH, KEY_WORDS, LEFT_OUT, NULL_KEY } from "../../src/kernels/join-layout";
import { keepLoads } from "../memory";
import { keyWordCount, nextRecord, setWord, word } from "./words";

/** So many look-ups wait for memory together. More would push each other's pages out of the TLB. */
const GROUP = 128;
/** A key with no words, and the record of all the keys that the table lacks. Its lists are empty. */
const NOTHING = <u32>(memory.data(32, 8) / 4);

/** A bucket starts with its count of keys. Their tags are its bytes from this one on, and their records its words. */
const FIRST_PLACE = 4;

/** Keys that find their bucket full go to the next. */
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
  return table + <usize>((<u64>(hash * 0x9e3779b1) * buckets) >> 32) * BUCKET_BYTES;
}

function after(bucket: usize): usize {
  return bucket + BUCKET_BYTES === table + BUCKET_BYTES * buckets ? table : bucket + BUCKET_BYTES;
}

/** A bit for each place in the bucket whose key may have this hash. */
function candidatesIn(bucket: usize, hash: u32): i32 {
  const taken = ((1 << load<i32>(bucket)) - 1) << FIRST_PLACE;
  return i8x16.bitmask(i8x16.eq(v128.load(bucket), i8x16.splat(<i8>hash))) & taken;
}

function insert(record: u32, hash: u32): void {
  let bucket = homeOf(hash);
  while (load<u32>(bucket) === BUCKET_KEYS) bucket = after(bucket);
  const count = load<u32>(bucket);
  store<u8>(bucket + count, hash, FIRST_PLACE);
  store<u32>(bucket + 4 * count, record, 4 * FIRST_PLACE);
  store<u32>(bucket, count + 1);
}

/** Moves all keys to a new table. */
export function useTable(at: usize, size: u32): void {
  const oldEnd = table + BUCKET_BYTES * buckets;
  let old = table;
  memory.fill((table = at), 0, BUCKET_BYTES * (buckets = size));
  for (; old < oldEnd; old += BUCKET_BYTES) {
    let sum: u32 = 0;
    // A free place has the record 0, which is as good to load as any.
    for (let place = 0; place < BUCKET_KEYS; place++)
      sum += word(load<u32>(old + 4 * place, 4 * FIRST_PLACE) + KEY_HASH);
    keepLoads(sum);
    for (let place = 0; place < load<i32>(old); place++) {
      const record = load<u32>(old + 4 * place, 4 * FIRST_PLACE);
      insert(record, word(record + KEY_HASH));
    }
  }
}

/**
 * The first word has the length, so keys of two lengths differ there. The last four words are taken from the key's end
 * back, since a load past that end may have to wait for another cache line.
 */
function areEqual(a: u32, b: u32): bool {
  let left = keyWordCount(a);
  for (; left > 4; left -= 4, a += 4, b += 4) if (differencesOf(a, b) !== 0) return false;
  return differencesOf(a + left - 4, b + left - 4) >> (4 - left) === 0;
}

/** A bit for each of four words that differ. */
function differencesOf(a: u32, b: u32): i32 {
  return i32x4.bitmask(i32x4.ne(v128.load(<usize>a * 4), v128.load(<usize>b * 4)));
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
  for (let bucket = homeOf(hash); ; bucket = after(bucket)) {
    for (let places = candidatesIn(bucket, hash); places !== 0; places &= places - 1) {
      const record = load<u32>(bucket + 4 * ctz(places));
      if (areEqual(key, record + KEY_WORDS)) return record;
    }
    if (load<i32>(bucket) < BUCKET_KEYS) break;
  }
  if (!adds) return NOTHING;
  const record = addRecord(key, hash);
  insert(record, hash);
  return record;
}

/**
 * Writes the record that each hash is likely to have, or NOTHING. Loads that do not depend on each other wait for memory
 * together: first the buckets, and then the records.
 */
function guessRecords(hashes: usize, guesses: usize, bytes: usize): void {
  let sum: u32 = 0;
  for (let at: usize = 0; at < bytes; at += 4) sum += load<u32>(homeOf(load<u32>(hashes + at)));
  for (let at: usize = 0; at < bytes; at += 4) {
    const hash = load<u32>(hashes + at);
    const places = candidatesIn(homeOf(hash), hash);
    store<u32>(guesses + at, select(load<u32>(homeOf(hash) + 4 * (ctz(places) & 15)), NOTHING, places));
  }
  for (let at: usize = 0; at < bytes; at += 4) sum += word(load<u32>(guesses + at));
  for (let at: usize = 0; at < bytes; at += 4) sum += word(nextRecord(load<u32>(guesses + at)) - 1);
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
    if (row % GROUP === 0) guessRecords(hashes + 4 * row, lists + 4 * row, 4 * min(GROUP, rows - row));
    const offset = load<i32>(offsets + 4 * row);
    let list: u32 = 0;
    if (offset === NULL_KEY) list = (adds ? addRecord(NOTHING, 0) : NOTHING) + side;
    else if (offset !== LEFT_OUT) {
      const guess = load<u32>(lists + 4 * row);
      const isRight = guess !== NOTHING && areEqual(words + offset, guess + KEY_WORDS);
      list = (isRight ? guess : recordOf(words + offset, load<u32>(hashes + 4 * row), adds)) + side;
    }
    store<u32>(lists + 4 * row, list);
    if (adds && list !== 0) setWord(list, word(list) + 1);
  }
}
