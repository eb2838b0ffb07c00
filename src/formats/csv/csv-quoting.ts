// How text becomes a cell of CSV output.

export function quoteCell(cell: string, separator: string): string {
  return cell.includes(separator) || /["\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

/** Whether a spreadsheet would run the text. It runs neither a signed number nor a sign alone. */
export function isFormula(cell: string): boolean {
  return /^(?:\s*[=+\-@]|[\t\r])/.test(cell) && !/^ *[+-](?:[\d.,]+(?:e[+-]?\d+)?%?)? *$/i.test(cell);
}

/** By first byte in UTF-8: 1 where `isFormula` may hold. The high ones start the white space beyond ASCII. */
export const MAY_START_FORMULA = new Uint8Array(256);
for (const byte of [...Buffer.from("=+-@ \t\n\v\f\r"), 0xc2, 0xe1, 0xe2, 0xe3, 0xef]) MAY_START_FORMULA[byte] = 1;

/** How one output writes its cells. */
export class CsvStyle {
  private escapes = 0;

  constructor(
    readonly separator: string,
    private readonly escapesFormulas: boolean,
  ) {}

  /** The cells, quoted and escaped, between separators. */
  join(texts: readonly string[]): string {
    return texts.map((text) => quoteCell(this.escaped(text), this.separator)).join(this.separator);
  }

  /** Whether text without quotes or line breaks is a cell as it stands. */
  canCopy(bytes: Uint8Array, from: number, to: number): boolean {
    const separator = this.separator.charCodeAt(0);
    for (let at = from; at < to; at++) if (bytes[at] === separator) return false;
    return from === to || MAY_START_FORMULA[bytes[from]] === 0;
  }

  /** Its escapes are not counted. */
  headerLine(columns: readonly string[]): string {
    return `${new CsvStyle(this.separator, this.escapesFormulas).join(columns) || '""'}\n`;
  }

  /** How many cells were escaped since the last call. */
  takeEscapes(): number {
    const { escapes } = this;
    this.escapes = 0;
    return escapes;
  }

  private escaped(text: string): string {
    if (!this.escapesFormulas || !isFormula(text)) return text;
    this.escapes++;
    return `'${text}`;
  }
}
