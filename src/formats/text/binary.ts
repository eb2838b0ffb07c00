// Files that are not text, known by their first bytes, so that the user is told what to do with one.

const EXPORT = 'Open it and save the sheet as "CSV UTF-8".';
const UNPACK = "Unpack it, or compress it with gzip instead.";

export const PARQUET_START = /^PAR1[\0-\x1f]/;
/** Of the file format, or of the stream format, which starts with a marker and the length of its schema. */
export const ARROW_START = /^(?:ARROW1\0|\xff{4}[^]{3}\0)/;

const KINDS: readonly (readonly [signature: RegExp, description: string])[] = [
  [/^PK\x03\x04[^]*(?:\[Content_Types\]\.xml|xl\/|_rels\/|docProps\/)/, `an Excel workbook. ${EXPORT}`],
  [/^PK\x03\x04[^]*opendocument/, `an OpenDocument spreadsheet. ${EXPORT}`],
  [/^PK\x03\x04/, `a zip archive or a workbook. Unpack it, or save the sheet as "CSV UTF-8".`],
  [/^\xd0\xcf\x11\xe0/, `an Excel 97 workbook. ${EXPORT}`],
  [PARQUET_START, "Parquet, which cannot be piped or gzipped. Give the file's own path (in a job, to parquetSource)."],
  [/^%PDF-/, "a PDF document. Export the data behind it as CSV."],
  [/^SQLite format 3\0/, "an SQLite database. Export a table with: sqlite3 -csv -header"],
  [ARROW_START, "Arrow, which cannot be gzipped or read as text. Give the file's own path (in a job, to arrowSource)."],
  [/^Obj\x01/, "an Avro file. Export it as Parquet, CSV or JSON Lines."],
  [/^(?:\x28\xb5\x2f\xfd|\xfd7zXZ\0|BZh\d1AY|7z\xbc\xaf)/, `compressed with zstd, xz, bzip2 or 7-Zip. ${UNPACK}`],
  [
    /^(?:[^\0]\0){4}|^(?:\0[^\0]){4}/,
    "UTF-16 without a byte order mark. Give --encoding utf-16le or utf-16be (the encoding option).",
  ],
  [/^(?:\x89PNG|\xff\xd8\xff)|\0\0/, "a binary file. Export its data as CSV or JSON Lines."],
];

export function describeBinary(start: Buffer): string | undefined {
  const text = start.toString("latin1", 0, 1024);
  return KINDS.find(([signature]) => signature.test(text))?.[1];
}

export function isGzip(start: Buffer): boolean {
  return start[0] === 0x1f && start[1] === 0x8b;
}
