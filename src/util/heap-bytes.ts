/** Roughly what V8 spends on a value. */
export function heapBytes(value: unknown, seen = new Set<object>()): number {
  if (typeof value === "string") return 24 + value.length * (/[^\0-\xff]/.test(value.slice(0, 32)) ? 2 : 1);
  if (typeof value !== "object" || value === null) return typeof value === "number" && (value | 0) !== value ? 16 : 0;
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return 200 + value.byteLength;
  if (seen.has(value)) return 0;
  seen.add(value);
  let bytes = 32;
  const isCollection = Array.isArray(value) || value instanceof Map || value instanceof Set;
  for (const part of isCollection ? value : Object.values(value)) bytes += 8 + heapBytes(part, seen);
  return bytes;
}
