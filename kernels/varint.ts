/** Where the last varint ended. It is beyond the `end` that was given if the varint was cut short or too long. */
export let afterVarint: usize = 0;

export function readVarint(at: usize, end: usize): u64 {
  let value: u64 = 0;
  for (let shift: u64 = 0; at < end && shift < 64; shift += 7) {
    const byte = <u64>load<u8>(at++);
    value |= (byte & 127) << shift;
    afterVarint = at;
    if (byte < 128) return value;
  }
  afterVarint = end + 1;
  return 0;
}

export function writeVarint(value: u32, out: usize): usize {
  for (; value >= 128; value >>= 7) store<u8>(out++, value | 128);
  store<u8>(out, value);
  return out + 1;
}
