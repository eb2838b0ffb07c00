// The values of a typed column, as bytes. A list, a struct and a stored row are all a run of items, each after its
// length. So a nested value is copied like a string, and its items are found without being copied.
import { ownCopy } from "../../util/arena.js";
import { bufferOf, type ByteWriter, viewOf } from "../../util/byte-writer.js";

/** The start of a null in a column, and the length of a null item. */
export const NULL = -1;

export class ColumnData {
  static readonly EMPTY = new ColumnData(0, Buffer.alloc(0), 0, new Int32Array(0));

  readonly view: DataView;
  // Where `find` has found a value.
  from = 0;
  to = 0;

  constructor(
    readonly size: number,
    readonly bytes: Buffer,
    /** The bytes of each value. If it is 0, the four bytes before a value give its length. */
    readonly width: number,
    /** Undefined if the values have one width and follow each other, with no null among them. */
    readonly starts?: Int32Array,
  ) {
    this.view = viewOf(bytes);
  }

  get byteLength(): number {
    return this.bytes.length + (this.starts?.byteLength ?? 0);
  }

  /** False for null. */
  find(row: number): boolean {
    const from = this.starts ? this.starts[row] : row * this.width;
    if (from === NULL) return false;
    this.from = from;
    this.to = from + (this.width || this.view.getInt32(from - 4, true));
    return true;
  }

  /** The bytes that `find` has found. */
  found(): Buffer {
    return this.bytes.subarray(this.from, this.to);
  }

  /** Some rows of a column whose values follow each other in the order of their rows. It shares the memory. */
  slice(from: number, to: number): ColumnData {
    const { bytes, width, size } = this;
    if (from === 0 && to === size) return this;
    const [start, end] = [this.bytesBefore(from), this.bytesBefore(to)];
    const starts = this.starts?.slice(from, to);
    for (let row = 0; starts && start > 0 && row < starts.length; row++) if (starts[row] !== NULL) starts[row] -= start;
    return new ColumnData(to - from, bytes.subarray(start, end), width, starts);
  }

  /** In such a column, how many bytes the values before a row take. */
  bytesBefore(row: number): number {
    while (row > 0) if (this.find(--row)) return this.to;
    return 0;
  }

  writeItem(row: number, out: ByteWriter): void {
    if (!this.find(row)) return out.int32(NULL);
    out.int32(this.to - this.from);
    out.copy(this.view, this.from, this.to);
  }

  /** For a column of lists, all their items, and where among those each row's begin. */
  items(): { items: ColumnData; offsets: Int32Array } {
    const offsets = new Int32Array(this.size + 1);
    const starts: number[] = [];
    for (let row = 0; row < this.size; row++) {
      if (this.find(row)) {
        for (let at = this.from; at < this.to;) {
          const length = this.view.getInt32(at, true);
          starts.push(length === NULL ? NULL : at + 4);
          at += 4 + Math.max(length, 0);
        }
      }
      offsets[row + 1] = starts.length;
    }
    return { items: new ColumnData(starts.length, this.bytes, 0, Int32Array.from(starts)), offsets };
  }

  /** For a column of structs, a column for each of their fields. */
  members(count: number): ColumnData[] {
    const { size, view } = this;
    const starts = new Int32Array(size * count).fill(NULL);
    for (let row = 0; row < size; row++) {
      if (!this.find(row)) continue;
      for (let member = 0, at = this.from; member < count; member++) {
        const length = view.getInt32(at, true);
        if (length !== NULL) starts[member * size + row] = at + 4;
        at += 4 + Math.max(length, 0);
      }
    }
    const startsOf = (member: number): Int32Array => starts.subarray(member * size, (member + 1) * size);
    return Array.from({ length: count }, (_, member) => new ColumnData(size, this.bytes, 0, startsOf(member)));
  }
}

/** Makes one column. Several may use one ByteWriter, as long as each finishes before the next begins. */
export class ColumnBuilder {
  size = 0;
  /** Values of one width need none until a null comes. */
  private starts: Int32Array | undefined;
  private room: Int32Array | undefined;

  constructor(
    private readonly width: number,
    readonly capacity: number,
    readonly out: ByteWriter,
  ) {}

  addNull(): void {
    this.listStarts()[this.size++] = NULL;
  }

  /** Of a value that is longer than the column's width, such as an int8 in 32 bits, it takes the low bytes. */
  add(view: DataView, from: number, to: number): void {
    const { out, width } = this;
    const starts = width === 0 ? this.listStarts() : this.starts;
    if (width === 0) out.int32(to - from);
    if (starts) starts[this.size] = out.length;
    this.size++;
    out.copy(view, from, width === 0 ? to : from + width);
  }

  addRow(column: ColumnData, row: number): void {
    if (column.find(row)) this.add(column.view, column.from, column.to);
    else this.addNull();
  }

  /** Adds all of a column of the same width. `present` spreads one without nulls over the rows that have 1 and not 0. */
  addAll(column: ColumnData, present?: Uint8Array): void {
    const { out, width, size } = this;
    const { starts: own } = column;
    const rows = present?.length ?? column.size;
    const starts = own || rows > column.size ? this.listStarts() : this.starts;
    const base = out.length;
    if (present && starts && rows > column.size) {
      // It has no branch on `present`, which scattered nulls would make the processor mispredict. NULL has all bits set.
      for (let row = 0, value = 0; row < rows; value += present[row++]) {
        starts[size + row] = (base + (own ? (own[value] ?? 0) : width * value)) | (present[row] - 1);
      }
    } else if (starts && own && base === 0) starts.set(own, size);
    else if (starts) {
      for (let row = 0; row < rows; row++) {
        const start = own ? own[row] : width * row;
        starts[size + row] = start === NULL ? NULL : base + start;
      }
    }
    this.size += rows;
    out.raw(column.bytes);
  }

  /** Adds the value that is written to `out` between this call and `close`. */
  open(): void {
    if (this.width === 0) this.listStarts()[this.size] = this.out.openSized();
    else if (this.starts) this.starts[this.size] = this.out.length;
  }

  close(): void {
    if (this.width === 0) this.out.closeSized(this.starts![this.size]);
    this.size++;
  }

  /** How many bytes the values before a row take. */
  bytesBefore(row: number): number {
    const { starts, width, size } = this;
    while (starts && row < size && starts[row] === NULL) row++;
    return row === size ? this.out.length : starts ? starts[row] - (width === 0 ? 4 : 0) : row * width;
  }

  truncate(size: number): void {
    this.out.length = this.bytesBefore(size);
    this.size = size;
  }

  /** The column is a copy, and the builder is empty again. */
  finish(copy = ownCopy): ColumnData {
    const { size, width } = this;
    const starts = width === 0 ? this.listStarts() : this.starts;
    const { buffer, byteOffset, length } = this.out.take();
    this.size = 0;
    this.starts = undefined;
    const bytes = bufferOf(copy(new Uint8Array(buffer, byteOffset, length)));
    return new ColumnData(size, bytes, width, starts && copy(starts.subarray(0, size)));
  }

  private listStarts(): Int32Array {
    if (this.starts) return this.starts;
    const starts = (this.starts = this.room ??= new Int32Array(this.capacity));
    for (let row = 0; row < this.size; row++) starts[row] = row * this.width;
    return starts;
  }
}
