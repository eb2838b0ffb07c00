import { expect, test } from "vitest";
import { BadRecord, parseTime, UsageError } from "watersmeet";

const AT = Date.UTC(2021, 2, 26, 12, 9);

test.each([
  ["2021-03-26T12:09:00Z", AT],
  [" 2021-03-26 12:09 ", AT],
  ["2021-03-26 12-09-00", AT],
  ["2021/03/26 12:09", AT],
  ["2021-03-26t20:09:00,123456+0800", AT + 123.456],
  ["2021-03-26T20:09+08:00[Asia/Shanghai]", AT],
  ["2021-03-26 12:09:00 +0000 UTC", AT],
  ["20210326T120900Z", AT],
  ["2021年3月26日 12:09", AT],
  ["2021-03-26", Date.UTC(2021, 2, 26)],
  ["2021-03-25T24:00:00", Date.UTC(2021, 2, 26)],
  ["Fri, 26 Mar 2021 08:09:00 EDT", AT],
  ["[26/Mar/2021:05:09:00 -0700]", AT],
  ["March 26, 2021 12:09 PM", AT],
  ["Fri Mar 26 12:09:00 UTC 2021", AT],
  [AT / 1000, AT],
  [`${AT / 1000}.007`, AT + 7],
  [AT, AT],
  [`${AT}999`, AT + 0.999],
  [BigInt(`${AT}999999`), AT + 0.999],
  [new Date(AT), AT],
])("reads %s", (time, expected) => {
  expect(parseTime(time)).toBe(expected);
});

test.each([
  ["26/03/2021 12:09", { format: "dd/MM/yyyy HH:mm[:ss]" }, AT],
  ["3/26/21 12:09 PM", { format: "M/d/yy hh:mm a" }, AT],
  ["3/26/21 12:09 AM", { format: "M/d/yy hh:mm a" }, AT - 12 * 3_600_000],
  [20210326120900, { format: "yyyyMMddHHmmss" }, AT],
  ["2021-03-26 20:09:00", { zone: "Asia/Shanghai" }, AT],
  ["2021-03-26T12:09:00Z", { zone: "+08:00" }, AT],
  ["5", { unit: "s" }, 5000],
  ["-1", { unit: "us" }, -1 + 0.999],
] as const)("reads %s with %j", (time, options, expected) => {
  expect(parseTime(time, options)).toBe(expected);
});

test.each([
  ["03/04/2024", {}, "--time-format"],
  ["26.03.2021", {}, "--time-format"],
  ["12345", {}, "--time-unit"],
  ["20210326", {}, "--time-unit"],
  ["1.61676E+12", {}, "lost digits"],
  ["1,616760540123E+12", {}, "lost digits"],
  ["2021-02-30 10:00:00", {}, "day that does not exist"],
  ["2021-03-26 25:00", {}, "time of day"],
  ["2021-03-26 12:09 CST", {}, "several zones"],
  ["2021-03-26T12:09:00+02:90", {}, "not an offset"],
  ["foo 1", {}, "no known form"],
  ["", {}, "missing"],
  [null, {}, "missing"],
  ["2024-03-10 02:30", { zone: "America/New_York" }, "skip"],
  ["2024-11-03 01:30:00", { zone: "America/New_York" }, "repeat"],
])("refuses %s as a bad record", (time, options, message) => {
  expect(() => parseTime(time, options)).toThrow(BadRecord);
  expect(() => parseTime(time, options)).toThrow(message);
});

test.each([
  [{ format: "yyyy-MM-dd hh:mm:ss" }, "AM/PM"],
  [{ format: "YYYY-MM-dd" }, "Use yyyy"],
  [{ format: "yyyy-mm-dd" }, "mm is the minute"],
  [{ format: "%Y-%m-%d" }, "as Java does"],
  [{ zone: "Mars/Olympus" }, "not a time zone"],
  [{ zone: "CST" }, "several zones"],
  [{ unit: "days" }, "s, ms, us, ns"],
  [{ timezone: "Asia/Shanghai" }, "no option"],
])("refuses the options %j", (options: any, message) => {
  parseTime("2021-03-26", {});
  expect(() => parseTime("2021-03-26", options)).toThrow(UsageError);
  expect(() => parseTime("2021-03-26", options)).toThrow(message);
});

test.each([
  ["1.616760540123E12", 1_616_760_540_123],
  ["1.616760540123E9", 1_616_760_540_123],
  ["1.61676054E12", 1_616_760_540_000],
  ["1.616760540123000000e+18", 1_616_760_540_123],
])("%s has all its digits", (text, ms) => {
  expect(parseTime(text)).toBe(ms);
});
