// What the columns kernel and its callers must agree on. AssemblyScript compiles this file too, so it has only numbers.

// A form says how a value is stored and written. Its lowest byte is one of these kinds.
export const TEXT = 0;
export const BOOLEAN = 1;
export const UNSIGNED = 2;
/** A signed integer or a decimal. */
export const SCALED = 3;
export const DOUBLE = 4;
export const DATE = 5;
export const TIME = 6;
export const TIMESTAMP = 7;
export const UUID = 8;
export const KIND_MASK = 127;
export const IS_UTC = 128;
/** The next byte is the value's width. */
export const WIDTH_SHIFT = 8;
/** The rest, which has a sign, is how many of the stored digits come after the point. */
export const SCALE_SHIFT = 16;

// A column in the kernel's memory is three integers. The second and third are addresses, and the third may be 0.
export const COLUMN_FORM = 0;
export const COLUMN_BYTES = 1;
export const COLUMN_STARTS = 2;
export const COLUMN_LENGTH = 3;

// The powers of ten that the text of a double may need.
export const LEAST_POWER = -292;
export const GREATEST_POWER = 324;
