import { readVarInt } from "hyparquet/src/thrift.js";
import { viewOf } from "../../util/byte-writer.js";

/**
 * Decodes Parquet's mix of run lengths and bit packing, which holds levels and dictionary indexes. Hyparquet's own
 * decoder takes a whole page, which may have a million values for each of a hundred columns.
 */
export class HybridDecoder {
  private readonly view: DataView;
  private runEnd = 0;
  private leftInRun = 0;
  /** The value of a repeated run, or -1 in a packed one. */
  private repeated = 0;
  private bit = 0;

  constructor(
    private readonly bytes: Buffer,
    private readonly bits: number,
  ) {
    this.view = viewOf(bytes);
  }

  /** Whether the next `count` values are one run of this value. */
  repeats(value: number, count: number): boolean {
    if (this.leftInRun === 0) this.startRun();
    return this.repeated === value && this.leftInRun >= count;
  }

  read(values: Int32Array | Uint8Array, count: number): void {
    for (let at = 0; at < count;) {
      if (this.leftInRun === 0) this.startRun();
      const end = Math.min(count, at + this.leftInRun);
      if (this.repeated < 0) this.unpack(values, at, end);
      else for (let to = at; to < end; to++) values[to] = this.repeated;
      this.leftInRun -= end - at;
      at = end;
    }
  }

  private unpack(values: Int32Array | Uint8Array, from: number, to: number): void {
    const { bytes, view, bits } = this;
    const mask = (1 << bits) - 1;
    const lastWord = bits > 25 ? -1 : bytes.length - 4;
    let { bit } = this;
    for (let at = from; at < to; at++, bit += bits) {
      const byte = bit >>> 3;
      if (byte <= lastWord) values[at] = (view.getInt32(byte, true) >>> (bit & 7)) & mask;
      else values[at] = (bytes.readUIntLE(byte, Math.ceil(((bit & 7) + bits) / 8)) / 2 ** (bit & 7)) & mask;
    }
    this.bit = bit;
  }

  private startRun(): void {
    const { bits } = this;
    if (bits === 0) return void (this.leftInRun = 2 ** 30);
    const reader = { view: this.view, offset: this.runEnd };
    const header = readVarInt(reader);
    const [isPacked, length, valueBytes] = [header % 2 !== 0, header >>> 1, (bits + 7) >> 3];
    this.leftInRun = isPacked ? length * 8 : length;
    this.repeated = isPacked ? -1 : this.bytes.readUIntLE(reader.offset, valueBytes);
    this.bit = reader.offset * 8;
    this.runEnd = reader.offset + (isPacked ? length * bits : valueBytes);
  }
}
