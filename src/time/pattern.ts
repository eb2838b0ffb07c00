// Compiles the patterns of Java's DateTimeFormatter, which Flink users know.
import { quoted, UsageError } from "../util/errors.js";

const OFFSET = String.raw`(?<zone>Z|(?:GMT|UTC)?[+-]\d\d?(?::?\d\d)?|[A-Z]{2,5})`;

const TRAPS: Readonly<Record<string, string>> = {
  Y: "Y is the year of a week-based calendar, which is wrong around New Year. Use yyyy",
  D: "D is the day of the year. Use dd for the day of the month",
};

/** A number that touches another has a fixed width. Otherwise a spreadsheet may have dropped its leading zero. */
function digits(name: string, touchesNumber: boolean): string {
  return String.raw`(?<${name}>\d{${touchesNumber ? 2 : 1},2})`;
}

function expressionOf(letters: string, touchesNumber: boolean): string | undefined {
  const { length } = letters;
  switch (letters[0]) {
    case "y":
    case "u":
      return String.raw`(?<year>\d{${length === 2 ? 2 : 4}})`;
    case "M":
      return length < 3 ? digits("month", touchesNumber) : String.raw`(?<month>[a-z]{3,9})`;
    case "d":
      return digits("day", touchesNumber);
    case "H":
    case "h":
      return digits("hour", touchesNumber);
    case "m":
      return digits("minute", touchesNumber);
    case "s":
      return digits("second", touchesNumber);
    case "S":
      return String.raw`(?<fraction>\d{${length}})`;
    case "a":
      return "(?<half>[ap])m";
    case "E":
      return "[a-z]{3,9}";
    case "X":
    case "x":
    case "Z":
    case "z":
    case "O":
      return OFFSET;
    default:
      return undefined;
  }
}

function faultOf(letters: string): string | undefined {
  const trap = Object.keys(TRAPS).find((letter) => letters.includes(letter));
  if (trap) return TRAPS[trap];
  if (letters.includes("h") && !letters.includes("a")) {
    return "hh counts from 1 to 12, so without an AM/PM marker noon would be read as midnight. Use HH, or add a";
  }
  if (letters.includes("H") && letters.includes("a")) return "HH counts to 23 and takes no AM/PM marker. Use hh";
  if (!/[yu]/.test(letters) || !letters.includes("M") || !letters.includes("d")) {
    return "it needs a year (yyyy), a month (MM, for mm is the minute) and a day (dd)";
  }
  if (/[Hh]M(?:s|$)|ymd|dmy|^mdy/.test(letters))
    return "MM is the month and mm the minute, and here they seem to have changed places";
  const doubled = /(.).*\1/.exec(
    letters
      .replace("u", "y")
      .replace("h", "H")
      .replace(/[xZzO]/g, "X"),
  )?.[1];
  return doubled && `it has ${doubled} twice. MM is the month, mm the minute, ss the second and SSS its fraction`;
}

/** The expression's groups are TimeFields. */
export function compilePattern(pattern: string): RegExp {
  const refuse = (fault: string): UsageError =>
    new UsageError(`The time format ${quoted(pattern)} cannot be used: ${fault}.`);
  const tokens: string[] = pattern.match(/'(?:[^']|'')*'|([a-zA-Z])\1*|[^]/g) ?? [];
  const isLetters = (token: string): boolean => /^[a-zA-Z]/.test(token);
  const isNumber = (token = ""): boolean => /^(?:[yudHhmsS]|MM?$)/.test(token);
  const parts = tokens.map((token, at) => {
    if (token === "[" || token === "]") return token === "[" ? "(?:" : ")?";
    if (token === "'" || token === "%") throw refuse("write it as Java does, such as yyyy-MM-dd'T'HH:mm:ss");
    const literal = token === "''" ? "'" : token.replace(/^'(.*)'$/s, "$1").replaceAll("''", "'");
    if (!isLetters(token)) return literal.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const expression = expressionOf(token, isNumber(tokens[at - 1]) || isNumber(tokens[at + 1]));
    if (expression || TRAPS[token[0]]) return expression;
    throw refuse(`the letter ${token[0]} is not supported. Put plain letters in quotes, as in 'T'`);
  });
  const fault = faultOf(tokens.flatMap((token) => (isLetters(token) ? token[0] : [])).join(""));
  if (fault) throw refuse(fault);
  try {
    return new RegExp(`^${parts.join("")}$`, "di");
  } catch {
    throw refuse("its square brackets do not pair up");
  }
}
