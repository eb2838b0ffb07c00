const [MINUS, ZERO] = Buffer.from("-0");

export function viewOf(bytes: ArrayBufferView): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** The same memory, as a Buffer. */
export function bufferOf(bytes: ArrayBufferView): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** A copy with a buffer of its own, so that it keeps nothing else in memory. */
export function ownCopyOf(bytes: Uint8Array): Buffer {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  copy.set(bytes);
  return copy;
}

/** For a copy to or from shared memory, where `set` may go a byte at a time and takes several times as long. */
export function copyShared(source: ArrayBufferView, target: Buffer, at: number): void {
  if (source.byteLength > 0) target.subarray(at, at + source.byteLength).fill(bufferOf(source));
}

/** By words, since for a row of usual length Buffer.copy spends longer on the call than this on the work. */
export function copyBytes(source: DataView, start: number, end: number, target: DataView, to: number): void {
  if (end - start > 512)
    return copyShared(new Uint8Array(source.buffer, source.byteOffset + start, end - start), bufferOf(target), to);
  let at = start;
  for (; at + 4 < end; at += 4, to += 4) target.setInt32(to, source.getInt32(at, true), true);
  // The last word overlaps the one before it.
  if (at > start) target.setInt32(to + end - at - 4, source.getInt32(end - 4, true), true);
  else for (; at < end; at++) target.setUint8(to++, source.getUint8(at));
}

/** Bytes that are written often. A DataView's own length costs a call to read. */
export class Snippet {
  readonly view: DataView;
  readonly length: number;

  constructor(bytes: string | Uint8Array) {
    this.view = viewOf(Buffer.from(bytes));
    this.length = this.view.byteLength;
  }
}

/** A growing buffer that rows and values are written to. */
export class ByteWriter {
  length = 0;
  private bytes: Buffer;
  /** It is replaced when the buffer grows. */
  view: DataView;

  constructor(capacity = 4096) {
    this.bytes = Buffer.allocUnsafe(capacity);
    this.view = viewOf(this.bytes);
  }

  byte(byte: number): void {
    this.reserve(1);
    this.bytes[this.length++] = byte;
  }

  text(text: string): void {
    this.reserve(text.length * 3);
    this.length += this.bytes.write(text, this.length);
  }

  int32(value: number): void {
    this.reserve(4);
    this.view.setInt32((this.length += 4) - 4, value, true);
  }

  float64(value: number): void {
    this.reserve(8);
    this.view.setFloat64((this.length += 8) - 8, value, true);
  }

  /** A 32-bit integer as decimal text, written without making a string for each number. */
  decimal(value: number): void {
    this.reserve(11);
    const { bytes } = this;
    if (value < 0) bytes[this.length++] = MINUS;
    let rest = Math.abs(value) >>> 0;
    let digits = 1;
    for (let limit = 10; limit <= rest; limit *= 10) digits++;
    for (let at = (this.length += digits); digits > 0; digits--, rest = (rest / 10) >>> 0)
      bytes[--at] = ZERO + (rest % 10);
  }

  raw(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** `raw` for many bytes that lie in shared memory. */
  shared(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    copyShared(bytes, this.bytes, this.length);
    this.length += bytes.length;
  }

  /** Leaves room that the caller fills through `view`, and returns where it starts. Several numbers then cost one check. */
  skip(length: number): number {
    this.reserve(length);
    return (this.length += length) - length;
  }

  /** Leaves room for the length of what follows. `closeSized` takes the result. */
  openSized(): number {
    this.int32(0);
    return this.length;
  }

  /** `flags` are added to the length. */
  closeSized(start: number, flags = 0): void {
    this.view.setInt32(start - 4, flags + this.length - start, true);
  }

  sized(bytes: Uint8Array): void {
    this.int32(bytes.length);
    this.raw(bytes);
  }

  sizedText(text: string, encoding: "utf8" | "utf16le"): void {
    const start = this.openSized();
    this.reserve(text.length * 3);
    this.length += this.bytes.write(text, start, encoding);
    this.closeSized(start);
  }

  /** A byte for the length, and then the text. False if that is not ASCII. It saves short text a call to the encoder. */
  shortAscii(text: string): boolean {
    this.reserve(text.length + 1);
    const { bytes } = this;
    let to = this.length;
    let all = 0;
    bytes[to++] = text.length;
    for (let at = 0; at < text.length; at++) all |= bytes[to++] = text.charCodeAt(at);
    this.length = to;
    return all < 128;
  }

  /** Writes text that is all ASCII, and has no byte for which `refused` has 1. False, with nothing written, for other text. */
  plainAscii(text: string, refused: Uint8Array): boolean {
    this.reserve(text.length);
    const { bytes, length } = this;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code >= 128 || refused[code] === 1) return false;
      bytes[length + at] = code;
    }
    this.length += text.length;
    return true;
  }

  copy(from: DataView, start: number, end: number): void {
    this.reserve(end - start);
    copyBytes(from, start, end, this.view, this.length);
    this.length += end - start;
  }

  /** For UTF-8, which can go as doubles since no eight bytes of it are a NaN, whose bits might change on the way. */
  copyText(from: DataView, start: number, end: number): void {
    const length = end - start;
    if (length < 32 || length > 512) return this.copy(from, start, end);
    this.reserve(length);
    const { view } = this;
    const shift = this.length - start;
    const last = end - 32;
    // The last block overlaps the one before it.
    for (let next = start; next < end; next += 32) {
      const at = next < last ? next : last;
      const a = from.getFloat64(at, true);
      const b = from.getFloat64(at + 8, true);
      const c = from.getFloat64(at + 16, true);
      const d = from.getFloat64(at + 24, true);
      const to = at + shift;
      view.setFloat64(to, a, true);
      view.setFloat64(to + 8, b, true);
      view.setFloat64(to + 16, c, true);
      view.setFloat64(to + 24, d, true);
    }
    this.length += length;
  }

  snippet({ view, length }: Snippet): void {
    this.copy(view, 0, length);
  }

  /** Empties the writer. The bytes hold until it is written to again. */
  take(): Buffer {
    const taken = this.bytes.subarray(0, this.length);
    this.length = 0;
    return taken;
  }

  private reserve(more: number): void {
    if (this.length + more > this.bytes.length) this.grow(this.length + more);
  }

  private grow(least: number): void {
    const bytes = Buffer.allocUnsafe(Math.max(least, this.bytes.length * 2));
    this.bytes.copy(bytes, 0, 0, this.length);
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }
}
