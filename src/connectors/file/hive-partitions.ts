// Hive partitioning, as Spark, pyarrow and DuckDB write it: a folder such as `station=north` gives its files a column.
import { dirname, relative, resolve, sep } from "node:path";
import { unescape } from "node:querystring";
import { ChunkBatch } from "../../contracts/chunk-batch.js";
import type { ReadContext, SourceBatch } from "../../contracts/source.js";
import type { Chunk } from "../../data/chunk.js";
import { lendTimes } from "../../data/lent-times.js";
import { ALL_FIELDS } from "../../data/projection.js";
import { fieldNamed } from "../../data/schema.js";
import { addingColumns, type ConstantColumn } from "../../formats/constant-columns.js";
import { columnOf } from "../../formats/csv/csv-header.js";
import type { FileReader } from "./input-files.js";
import { isGlob } from "./list-files.js";

const PARTITION = /^([^=]+)=(.*)$/s;
const NULL_VALUE = "__HIVE_DEFAULT_PARTITION__";

/** The table's own folder: the path up to its first pattern, without the partitions at its end. Folders above it are no data. */
function tableFolderOf(path: string): string {
  const parts = path.split(sep === "/" ? "/" : /[\\/]/);
  const pattern = parts.findIndex(isGlob);
  if (pattern >= 0) parts.length = pattern;
  while (parts.at(-1) === "" && parts.length > 1) parts.pop();
  while (PARTITION.test(parts.at(-1) ?? "")) parts.pop();
  return resolve(parts.map((part) => `${part}/`).join(""));
}

function folderColumnsOf(table: string, file: string): ConstantColumn[] {
  const values = new Map<string, string | null>();
  for (const folder of relative(table, dirname(resolve(file))).split(sep)) {
    const [, name, value] = PARTITION.exec(folder) ?? [];
    if (name) values.set(unescape(name), value === NULL_VALUE ? null : unescape(value));
  }
  return Array.from(values, ([name, value]) => ({ name, value }));
}

/** The same rows in a chunk with more columns. They keep the keys and the times that were read with them. */
function withChunk<T>(batch: ChunkBatch<T>, chunk: Chunk, timeField: string | undefined): ChunkBatch<T> {
  const { lineNumbers, offsets, emptyIsMissing, keys, rejected } = batch;
  const times = timeField === undefined ? undefined : batch.chunk.vector(fieldNamed(timeField)).times;
  const takeBackTimes = lendTimes(chunk, timeField, times);
  const onPassed = (): void => {
    takeBackTimes();
    batch.onPassed?.();
  };
  return Object.assign(new ChunkBatch<T>(chunk, lineNumbers, offsets, emptyIsMissing), { keys, rejected, onPassed });
}

async function* withColumns<T>(
  constants: readonly ConstantColumn[],
  context: ReadContext,
  read: (context: ReadContext) => AsyncIterable<SourceBatch<T>>,
): AsyncGenerator<SourceBatch<T>> {
  const { fields, selected = [], timeField, preview } = context;
  const names = constants.map(({ name }) => name);
  const isInFile = (name: string): boolean => columnOf(names, name) < 0;
  const extend = addingColumns(constants, { fields, selected: selected.filter((name) => name !== ALL_FIELDS) });
  const batches = read({
    ...context,
    fields: fields.filter(isInFile),
    selected: selected.filter(isInFile),
    preview: (chunk: Chunk) => chunk.size === 0 && preview?.(extend(chunk)),
  });
  for await (const batch of batches) {
    if (!(batch instanceof ChunkBatch)) yield batch;
    else {
      const chunk = extend(batch.chunk);
      preview?.(chunk);
      yield withChunk(batch, chunk, timeField);
    }
  }
}

/**
 * `path` is the source's file, folder or glob. A job that takes whole records from a folder or glob gets all the partition
 * columns. Otherwise it gets those that it names, since adding any means copying each row.
 */
export function withPartitionColumns<T>(path: string, read: FileReader<T>): FileReader<T> {
  return (file, bytes, context) => {
    const { partition, fields, selected = [], columns } = context;
    const named = [...fields, ...selected, ...(columns ?? [])];
    const constants = folderColumnsOf(tableFolderOf(partition ? path : dirname(path)), file).filter(
      ({ name }) => (partition && !columns) || columnOf(named, name) >= 0,
    );
    if (constants.length === 0) return read(file, bytes, context);
    return withColumns(constants, context, (inner) => read(file, bytes, inner));
  };
}
