// The ways of writing a time that need no pattern, because they can be read in one way only.

const WEEKDAY = String.raw`(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?`;
const MONTH_NAME = String.raw`(?<month>[a-z]{3,9})\.?`;
const FRACTION = String.raw`(?:[.,](?<fraction>\d{1,12}))?`;
const CLOCK = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)${FRACTION})?(?:\s?(?<half>[ap])\.?m\.?)?`;
// Seconds are required, or 12-09 could be noon at nine hours west.
const DASHED_CLOCK = String.raw`(?<hour>\d\d)-(?<minute>\d\d)-(?<second>\d\d)${FRACTION}`;
// After an offset may come the name that Java, Go or JavaScript adds.
const ZONE = String.raw`(?: ?(?<zone>(?:gmt|utc)?[+-]\d\d?(?::?\d\d)?|[a-z]{1,5})(?:\[[\w/+-]+\]|(?<=\d) [a-z]{3,5}| \([^()]+\))?)?`;
const YEAR_FIRST = String.raw`(?<year>\d{4})(?<mark>[-/.])(?<month>\d\d?)\k<mark>(?<day>\d\d?)`;

const FORMS = [
  `${YEAR_FIRST}(?:(?:[t_]|,? +)${CLOCK}${ZONE})?`,
  `${YEAR_FIRST}(?:[t_]| +)${DASHED_CLOCK}${ZONE}`,
  String.raw`(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)t(?<hour>\d\d)(?<minute>\d\d)(?:(?<second>\d\d)${FRACTION})?${ZONE}`,
  `(?<year>\\d{4})年(?<month>\\d\\d?)月(?<day>\\d\\d?)日(?: *${CLOCK}${ZONE})?`,
  // RFC 2822, and web-server logs with or without their brackets.
  String.raw`\[?${WEEKDAY}(?<day>\d\d?)[ /-]${MONTH_NAME}[ /-](?<year>\d{4})(?:(?::|,? +)${CLOCK}${ZONE})?\]?`,
  String.raw`${WEEKDAY}${MONTH_NAME} (?<day>\d\d?),? (?<year>\d{4})(?:,? +${CLOCK}${ZONE})?`,
  String.raw`${WEEKDAY}${MONTH_NAME} +(?<day>\d\d?) ${CLOCK}${ZONE} (?<year>\d{4})`,
].map((form) => new RegExp(`^${form}$`, "di"));

// RFC 2822 defines these names, so in its form alone they have one meaning.
const RFC_2822 = /^(?:[a-z]{3}, )?\d\d? [a-z]{3} \d{4} [\d:]+ [ecmp][sd]t$/i;
const HOURS_WEST: Readonly<Record<string, number>> = { E: 5, C: 6, M: 7, P: 8 };

/** The match's groups are TimeFields. */
export function matchOfKnownForm(text: string): RegExpExecArray | undefined {
  for (const form of FORMS) {
    const match = form.exec(text);
    if (!match) continue;
    if (!RFC_2822.test(text)) return match;
    const [region, season] = match.groups!.zone.toUpperCase();
    match.groups!.zone = `-${HOURS_WEST[region] - (season === "D" ? 1 : 0)}`;
    return match;
  }
  return undefined;
}
