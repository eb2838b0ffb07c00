// The WebAssembly that speeds up the readers. It works on one page of text at a time, which is copied to its memory.
import { readFileSync } from "node:fs";
import { packageFile } from "../util/package-files.js";

/** The part of WebAssembly that is used here. TypeScript declares it only for browsers. */
declare const WebAssembly: {
  Module: new (bytes: Buffer) => object;
  Instance: new (module: object, imports: object) => { exports: unknown };
};

type Global = { readonly value: number };

interface StructuralIndexExports {
  readonly memory: { readonly buffer: ArrayBuffer };
  readonly mark: (length: number, a: number, b: number, c: number, d: number, below: number) => void;
}

interface CsvExports extends Record<"formulaStarts" | "fieldColumns" | "entries" | "next", Global> {
  readonly index: (...numbers: number[]) => number;
}

export interface Kernels {
  readonly text: Uint8Array;
  /** A bit for each byte of the text. */
  readonly marks: Int32Array;
  readonly mark: StructuralIndexExports["mark"];
  readonly csv: Pick<CsvExports, "index" | "next"> &
    Readonly<Record<"fieldColumns" | "entries", Int32Array> & { formulaStarts: Uint8Array }>;
}

export const PAGE_BYTES = 2 ** 16;
/** The most columns, and the most fields, that there is room for. */
export const MOST_COLUMNS = 4096;
/** A smaller piece is scanned without the kernels, so that a small job does not wait for them to load. */
const LEAST_BYTES = 2 ** 14;

let kernels: Kernels | null | undefined;

/** Null for a small piece, and where WebAssembly cannot run, as under --jitless or a limit on virtual memory. */
export function kernelsFor(bytes: Buffer): Kernels | null {
  if (bytes.length < LEAST_BYTES) return null;
  if (kernels === undefined) kernels = load();
  return kernels;
}

function load(): Kernels | null {
  const [stopsCode, csvCode] = ["structural-index", "csv-simple-rows"].map((name) =>
    readFileSync(packageFile(`dist/kernels/${name}.wasm`)),
  );
  const start = (code: Buffer, imports: object): unknown =>
    new WebAssembly.Instance(new WebAssembly.Module(code), imports).exports;
  let stops: StructuralIndexExports;
  try {
    stops = start(stopsCode, {}) as StructuralIndexExports;
  } catch {
    return null;
  }
  const { buffer } = stops.memory;
  const { index, next, formulaStarts, fieldColumns, entries } = start(csvCode, { stops }) as CsvExports;

  return {
    text: new Uint8Array(buffer, 0, PAGE_BYTES),
    marks: new Int32Array(buffer, PAGE_BYTES, PAGE_BYTES / 32),
    mark: stops.mark,
    csv: {
      index,
      next,
      formulaStarts: new Uint8Array(buffer, formulaStarts.value, 256),
      fieldColumns: new Int32Array(buffer, fieldColumns.value, MOST_COLUMNS),
      entries: new Int32Array(buffer, entries.value),
    },
  };
}
