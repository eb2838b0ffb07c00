import {
  type Data,
  Message,
  RecordBatchFileWriter,
  type RecordBatch,
  type Schema,
  type Vector,
  vectorFromArray,
} from "apache-arrow";
import type { TypedField } from "../../data/data-type.js";
import { bufferOf } from "../../util/byte-writer.js";
import type { TableWriter } from "../columnar/table.js";
import { RecordBatches } from "./record-batches.js";

/** Gathers the bytes where the library would queue them for a stream. */
class FileWriter extends RecordBatchFileWriter {
  readonly pieces: Uint8Array[] = [];
  private dictionaries = new Map<number, Vector>();

  protected override _write(chunk: ArrayBufferView): this {
    const piece = new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength);
    this.pieces.push(piece);
    this._position += piece.length;
    return this;
  }

  /** The format asks for the schema at the start too, where the library leaves it out. */
  protected override _writeSchema(schema: Schema): this {
    return super._writeSchema(schema)._writeMessage(Message.from(schema));
  }

  protected override _writeDictionaries(batch: RecordBatch): this {
    this.dictionaries = batch.dictionaries;
    return this;
  }

  /** A file may have its dictionaries last. Each is then whole, which Polars needs, as it reads no deltas. */
  protected override _writeFooter(schema: Schema): this {
    for (const [id, parts] of this.dictionaries)
      this._writeDictionaryBatch(vectorFromArray(parts.data.flatMap(stringsOf), parts.type).data[0], id);
    return super._writeFooter(schema);
  }
}

/** The library's own decoder would drop a byte order mark at the start of a string. */
function stringsOf({ values, valueOffsets, length }: Data): string[] {
  const bytes = bufferOf(values as Uint8Array);
  return Array.from({ length }, (_, at) => bytes.toString("utf8", valueOffsets[at], valueOffsets[at + 1]));
}

/** Writes Arrow's IPC file format, without compression. */
export function arrowWriter(fields: readonly TypedField[]): TableWriter {
  const batches = new RecordBatches(fields);
  const writer = new FileWriter().reset(undefined, batches.schema);
  return {
    write(columns): Uint8Array[] {
      writer.write(batches.of(columns));
      return writer.pieces.splice(0);
    },
    end: () => writer.finish().pieces.splice(0),
  };
}
