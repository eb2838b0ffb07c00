import type { TextKernel } from "../../kernels/text-kernel.js";

/** The integers of a `Member` in kernels/text/json.ts. */
const MEMBER_LENGTH = 4;

type Path = readonly [rest: string, field: number];

function writeMembers(kernel: TextKernel, paths: readonly Path[]): number {
  const names = new Set(paths.flatMap(([rest]) => [rest, rest.split(".", 1)[0]]));
  const members = [...names].flatMap((name) => {
    const bytes = Buffer.from(name);
    const inner = name.includes(".") ? [] : paths.filter(([rest]) => rest.startsWith(`${name}.`));
    const rests = inner.map(([rest, field]): Path => [rest.slice(name.length + 1), field]);
    const field = paths.find(([rest]) => rest === name)?.[1] ?? -1;
    return [kernel.copyIn(bytes), bytes.length, field, rests.length > 0 ? writeMembers(kernel, rests) : 0];
  });
  return kernel.copyIn(Int32Array.from([...members, ...new Array<number>(MEMBER_LENGTH).fill(0)]));
}

/** Lays fields such as `id` and `user.time` out as the tree of members that the scanner seeks. Gives its address. */
export function writeJsonPaths(kernel: TextKernel, fields: readonly string[]): number {
  return writeMembers(
    kernel,
    fields.map((name, field) => [name, field]),
  );
}
