// A ts block that starts with an import must compile. Such a block, or an sh block that starts with the command, is
// also run if a text block directly follows it, and must print that text. A page's blocks share a folder, in order.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { blocksOf, COMMAND, PAGES, ROOT } from "../../docs/markdown.js";

type Block = ReturnType<typeof blocksOf>[number];

// Of the command's exit statuses, this one also means that the job ran to its end.
const DONE_WITH_DEAD_LETTERS = 3;

const isModule = ({ language, code }: Block) => language === "ts" && code.startsWith("import ");
const isCommand = ({ language, code }: Block) => language === "sh" && /^(?:npx )?watersmeet\s/.test(code);

let temp: string;
let compiled: Awaited<ReturnType<typeof run>>;
const folderOf = (page: string) => join(temp, "project", page);

function run(file: string, args: string[], cwd: string) {
  const env = { ...process.env, PATH: join(temp, "bin") + delimiter + process.env.PATH };
  return new Promise<{ status: unknown; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(file, args, { cwd, env, timeout: 100_000 }, (error, stdout, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin!.end();
  });
}

beforeAll(async () => {
  temp = mkdtempSync(join(tmpdir(), "watersmeet-docs-"));
  const project = join(temp, "project");
  mkdirSync(join(project, "node_modules"), { recursive: true });
  symlinkSync(ROOT, join(project, "node_modules/watersmeet"));
  symlinkSync(join(ROOT, "node_modules"), join(temp, "node_modules"));
  mkdirSync(join(temp, "bin"));
  writeFileSync(join(temp, "bin/watersmeet"), `#!/bin/sh\nexec "${process.execPath}" "${COMMAND}" "$@"\n`, {
    mode: 0o755,
  });

  const files: string[] = [];
  for (const page of PAGES) {
    cpSync(join(ROOT, "examples"), join(folderOf(page), "examples"), { recursive: true });
    for (const { line, code } of blocksOf(page).filter(isModule)) {
      files.push(join(folderOf(page), `line-${line}.ts`));
      writeFileSync(files.at(-1)!, code);
    }
  }
  const settings = { extends: join(ROOT, "examples/tsconfig.json"), compilerOptions: { noEmit: false }, files };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify(settings));
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  compiled = await run(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc")], project);
}, 120_000);

afterAll(() => rmSync(temp, { recursive: true, force: true }));

test("the TypeScript in the docs compiles", () => {
  expect(compiled).toEqual({ status: 0, stdout: "", stderr: "" });
});

for (const page of PAGES) {
  const blocks = blocksOf(page).filter((block) => block.output !== undefined && (isModule(block) || isCommand(block)));
  if (blocks.length === 0) continue;
  describe(page, () => {
    for (const block of blocks) {
      test(`the code at line ${block.line} prints what follows it`, async () => {
        const { status, stdout, stderr } = isModule(block)
          ? await run(process.execPath, [`line-${block.line}.js`], folderOf(page))
          : await run("sh", ["-ec", block.code.replaceAll("npx watersmeet", "watersmeet")], folderOf(page));
        expect(stdout, stderr).toBe(block.output);
        expect(isModule(block) ? [0] : [0, DONE_WITH_DEAD_LETTERS], stderr).toContain(status);
      });
    }
  });
}
