// What a decompressor returns in place of a length. AssemblyScript compiles this file too, so it has only numbers.
export const DAMAGED = -1;
export const NO_ROOM = -2;
