import type { Dialect } from "../text/scan.js";

const SEPARATORS = [",", "\t", ";", "|"];

export interface CsvHeader {
  readonly dialect: Dialect;
  /** Trimmed, and all different. */
  readonly names: readonly string[];
  /** The columns whose name we made up. Where they are empty they are left out, for they are mostly padding. */
  readonly unnamed: readonly boolean[];
}

/** Names a second `note` as `note_2`, and so on, without taking a name that is in the list already. */
export function distinctNames(names: readonly string[]): string[] {
  const taken = new Set(names);
  const lastNumbers = new Map<string, number>();
  return names.map((name) => {
    let number = lastNumbers.get(name);
    lastNumbers.set(name, 1);
    if (number === undefined) return name;
    while (taken.has(`${name}_${++number}`));
    lastNumbers.set(name, number);
    taken.add(`${name}_${number}`);
    return `${name}_${number}`;
  });
}

export function headerOf(cells: readonly string[], dialect: Dialect): CsvHeader {
  const written = cells.map((cell) => cell.trim());
  const names = distinctNames(written.map((name, index) => name || `column_${index + 1}`));
  return { dialect, names, unnamed: written.map((name) => name === "") };
}

const folded = (name: string): string => name.trim().normalize().toLowerCase();

/** The column of that name, or else the only one that differs from it in letter case. -1 if there is none. */
export function columnOf(names: readonly string[], wanted: string): number {
  if (names.includes(wanted)) return names.indexOf(wanted);
  const [all, own] = [names.map(folded), folded(wanted)];
  return all.includes(own) && all.indexOf(own) === all.lastIndexOf(own)
    ? all.indexOf(own)
    : names.indexOf(wanted.trim());
}

export function missingColumns(names: readonly string[], wanted: readonly string[]): string[] {
  return wanted.filter((name) => columnOf(names, name) < 0);
}

/** The separator that Excel's `sep=;` line names. */
export function declaredSeparator(line: string): string | undefined {
  return /^"?sep=([\t !#-~])"?\r*$/i.exec(line)?.[1];
}

/** The ways to split a line, the likeliest first. Tabs in a file that is named for them leave no doubt. */
export function dialectsOf(line: string, given: string | undefined, likely = ","): Dialect[] {
  const certain = given ?? (likely === "\t" && line.includes(likely) ? likely : undefined);
  const all = certain ? [certain] : [...new Set([likely, ...SEPARATORS])];
  // Without quotes, the separators that the line lacks all give the same one cell, so the first stands for them.
  const lacking = line.includes('"') ? [] : all.filter((separator) => !line.includes(separator)).slice(1);
  return all
    .filter((separator) => !lacking.includes(separator))
    .map((separator) => {
      const pieces = line.replace(/"[^"]*"/g, "q").split(separator);
      const isSpaced = pieces.slice(1).every((piece) => /^ +\S/.test(piece));
      const isAligned = pieces.slice(0, -1).every((piece) => piece.endsWith(" "));
      return { separator, skipsSpaces: pieces.length > 1 && (isSpaced || isAligned) };
    });
}

/** The part of a dialect that the escape option gives. Without the option it adds nothing to a stored format. */
export function escapesOf({ escape }: { readonly escape?: string }): Pick<Dialect, "hasBackslashes"> {
  return escape ? { hasBackslashes: true } : {};
}

/** The names in the `#Fields:` line of a W3C, IIS or CloudFront log, or in the `#fields` line of Zeek. */
export function declaredFields(line: string): string[] | undefined {
  const list = /^#fields(?::|\t)(.*\S)/i.exec(line)?.[1].trim();
  return list?.split(list.includes("\t") ? "\t" : list.includes(",") ? "," : / +/);
}
