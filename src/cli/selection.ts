// Which columns the command writes.
import type { TimeWindow } from "../contracts/callbacks.js";
import { quoted, UsageError } from "../util/errors.js";
import type { Cells, Row, TextPlace } from "../formats/text/text-chunk.js";
import { isoTime } from "../time/iso-time.js";
import type { CommandJoin, Result } from "./join-kinds.js";

/** One item of --select: one field, or all the fields of a side. */
export class Part {
  /** The names of its fields so far, each with its place among them. */
  readonly places = new Map<string, number>();
  /** Whether any result that had this side also had the field. Undefined while none has had the side. */
  wasFound: boolean | undefined;
  /** Set by `findPlainText`. */
  readonly text: TextPlace = { from: 0, to: 0, isNumber: false };
  // Comparing texts for each result would cost a tenth of writing it.
  readonly takesAll: boolean;
  readonly isWindow: boolean;
  private readonly isLeft: boolean;
  private lastEdge: { window: TimeWindow; cells: Cells } | undefined;

  constructor(
    readonly side: keyof Result,
    readonly field: string,
    /** The column's name, or for all fields what goes before theirs. */
    readonly name: string,
  ) {
    this.takesAll = field === "*";
    this.isLeft = side === "left";
    this.isWindow = side === "window";
    if (!this.takesAll) this.add([field]);
  }

  add(names: readonly string[]): void {
    for (const name of names) if (!this.places.has(name)) this.places.set(name, this.places.size);
  }

  columnName(field: string): string {
    return this.takesAll ? this.name + field : this.name;
  }

  /** Undefined for the window. */
  rowOf(result: Result): Row | null | undefined {
    return this.isLeft ? result.left : this.isWindow ? undefined : result.right;
  }

  /** For one field. False where `cellsOf` must be asked. */
  findPlainText({ chunk, number }: Row): boolean {
    const isFound = chunk.findPlainText(number, this.field, this.text);
    if (isFound) this.wasFound = true;
    return isFound;
  }

  /** Undefined where the side or the field is missing. */
  cellsOf(result: Result): Cells | undefined {
    const { side, field } = this;
    if (side === "window") return this.edgeOf(result.window!);
    if (!result[side]) return undefined;
    const { chunk, number } = result[side];
    if (this.takesAll) return chunk.cells(number);
    const cell = chunk.cell(number, field);
    this.wasFound ||= cell !== undefined;
    return cell;
  }

  private edgeOf(window: TimeWindow): Cells {
    if (window !== this.lastEdge?.window) {
      const cells = { names: [this.field], values: [isoTime(window[this.field as "start"])], isJson: false };
      this.lastEdge = { window, cells };
    }
    return this.lastEdge.cells;
  }
}

function partOf(item: string, join: CommandJoin): Part {
  const [, name, path] = /^\s*(?:([^=]+?)\s*=)?\s*(.*?)\s*$/s.exec(item)!;
  const [, side, field] =
    /^(left|right|window)\.(.+)$/s.exec(path) ?? (join.givesLeftRecords ? ["", "left", path] : []);
  const refuse = (fault: string): UsageError => new UsageError(`--select cannot give ${quoted(item)}: ${fault}.`);
  if (!field) throw refuse("say which side it is from, as in left.id or amount=right.amount");
  if (side === "right" && join.givesLeftRecords) throw refuse("a semi or anti join gives left records alone");
  if (side === "window" && !(join.hasWindows && ["start", "end"].includes(field))) {
    throw refuse("only the pairs of a window join have window.start and window.end");
  }
  if (field === "*" && name) throw refuse("only one column can be renamed at a time");
  return new Part(side as keyof Result, field, field === "*" ? path.slice(0, -1) : (name ?? path));
}

export class Selection {
  readonly parts: readonly Part[];
  readonly isGiven: boolean;

  constructor(
    select: string | undefined,
    readonly join: CommandJoin,
  ) {
    const everything = join.givesLeftRecords
      ? "*"
      : `left.*,right.*${join.hasWindows ? ",window.start,window.end" : ""}`;
    this.isGiven = select !== undefined;
    this.parts = (select ?? everything).split(",").map((item) => partOf(item, join));
    for (const part of this.parts) {
      const isCovered = (other: Part): boolean =>
        other !== part && (other.takesAll ? part.name.startsWith(other.name) : part.name === other.name);
      if (!this.parts.some(isCovered)) continue;
      throw new UsageError(
        `--select may give two columns the name ${quoted(part.name)}. Drop one, or rename it with NAME=.`,
      );
    }
  }

  fieldsOf(side: "left" | "right"): string[] {
    return this.parts.filter((part) => part.side === side && !part.takesAll).map(({ field }) => field);
  }

  /** So that the output has an input's columns even if no result comes from it. */
  addNames(side: "left" | "right", names: readonly string[]): void {
    for (const part of this.parts) if (part.side === side && part.takesAll) part.add(names);
  }

  columns(): string[] {
    return this.parts.flatMap((part) => [...part.places.keys()].map((field) => part.columnName(field)));
  }
}
