// Values in Parquet's plain encoding.

/** Writes where each string starts, after its length. False if the bytes end too soon. */
export function listStrings(bytes: usize, length: u32, count: i32, starts: usize): bool {
  let end: u64 = 0;
  for (let at = 0; at < count; at++) {
    store<u32>(starts + 4 * at, <u32>end + 4);
    end += 4 + <u64>load<u32>(bytes + <usize>end);
    if (end > <u64>length) return false;
  }
  return true;
}

/**
 * Makes signed integers little-endian and `width` bytes long, by extending their sign or dropping their high bytes. They
 * have `storedWidth` bytes, or if that is 0 they are strings at `starts`.
 */
// prettier-ignore
export function resizeIntegers(
  bytes: usize, storedWidth: i32, starts: usize, count: i32, isBigEndian: bool, width: i32, out: usize,
): void {
  for (let row = 0; row < count; row++, out += width) {
    const from = bytes + (storedWidth === 0 ? load<i32>(starts + 4 * row) : row * storedWidth);
    const length = storedWidth === 0 ? load<i32>(from - 4) : storedWidth;
    let low: i64 = 0;
    if (length > 0 && length <= 8) {
      low = (isBigEndian ? bswap(load<i64>(from)) : load<i64>(from) << (64 - 8 * length)) >> (64 - 8 * length);
    }
    const sign = i8x16.splat(<i8>(length > 8 ? load<i8>(from) >> 7 : <i8>(low >> 63)));
    v128.store(out, sign);
    v128.store(out, sign, 16);
    store<i64>(out, low);
    // Only big-endian integers are stored in more than 8 bytes.
    for (let byte = 0; length > 8 && byte < min(length, width); byte++) {
      store<u8>(out + byte, load<u8>(from + length - 1 - byte));
    }
  }
}

/** Keeps the low `storedWidth` bytes of each little-endian decimal, which are 4 or 8 unless they become big-endian. */
export function narrowDecimals(
  from: usize,
  width: i32,
  count: i32,
  storedWidth: i32,
  isBigEndian: bool,
  out: usize,
): void {
  for (let row = 0; row < count; row++, from += width, out += storedWidth) {
    if (!isBigEndian) store<u64>(out, load<u64>(from));
    else
      for (let byte = 0; byte < storedWidth; byte += 8)
        store<u64>(out + byte, bswap(load<u64>(from + storedWidth - 8 - byte)));
  }
}
