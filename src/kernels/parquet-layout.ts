// What the Parquet kernel and its callers must agree on. AssemblyScript compiles this file too, so it has only numbers.

// The orders in which statistics compare values. The first three are for little-endian numbers of 4 or 8 bytes.
export const SIGNED_ORDER = 0;
export const UNSIGNED_ORDER = 1;
export const FLOAT_ORDER = 2;
export const BYTES_ORDER = 3;
/** Big-endian integers with a sign. */
export const SIGNED_BYTES_ORDER = 4;

export const MOST_DICTIONARY_SIZE = 1 << 15;
export const MOST_DICTIONARY_BYTES = 1 << 20;
