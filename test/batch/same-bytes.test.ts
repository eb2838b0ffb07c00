import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { join } from "../cli/in-process.js";
import { Random } from "../engine/support/random.js";
import { tempFolder } from "../support/folder.js";
import {
  commandLine,
  INPUT_FORMATS,
  inputPath,
  OUTPUT_FORMATS,
  readResults,
  type Run,
  runLibrary,
  writeSide,
} from "./files.js";
import { bruteForce, scenarioOf } from "./scenario.js";

// Starting threads takes most of this test's time, so only some seeds have them.
const SEEDS = Array.from({ length: Number(process.env.WATERSMEET_SEEDS ?? 72) }, (_, seed) => seed);

test.each(SEEDS)(
  "the command and the library write the same bytes, which are brute force's rows (seed %i)",
  async (seed) => {
    const random = new Random(seed + 1000);
    const pick = <T>(choices: readonly T[]): T => choices[random.int(0, choices.length - 1)];
    const run: Run = {
      scenario: scenarioOf(seed, 120),
      folder: tempFolder(),
      inputs: [pick(INPUT_FORMATS), pick(INPUT_FORMATS)],
      output: pick(OUTPUT_FORMATS),
      selects: pick([true, false]),
    };
    for (const side of [0, 1]) await writeSide(inputPath(run, side), run.inputs[side], run.scenario.sides[side]);
    const [byCommand, byLibrary] = ["command", "library"].map((name) => `${run.folder}/${name}.${run.output}`);
    const [forCommand, forLibrary] = [0, 1].map((which) => ({
      parallelism: seed % 10 === 5 * which ? random.int(2, 3) : 1,
      memoryLimit: pick([undefined, "2KB"]),
    }));

    const [first, ...more] = commandLine(run, byCommand, forCommand);
    expect(await join(first, {}, ...more)).toMatchObject({ status: 0 });
    const { joins } = await runLibrary(run, byLibrary, forLibrary);

    const { results, matched } = bruteForce(run.scenario);
    expect(await readResults(run, byCommand)).toEqual(results);
    expect(readFileSync(byLibrary, "latin1")).toBe(readFileSync(byCommand, "latin1"));
    expect([joins[0].left.matched, joins[0].right.matched]).toEqual(matched);
  },
);
