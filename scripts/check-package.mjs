// Checks the package as a user gets it: packed and from a git URL, each installed in an empty project and run there.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const temp = mkdtempSync(join(tmpdir(), "watersmeet-package-"));

const EXAMPLES = "node_modules/watersmeet/examples";
const PROGRAM = `
import { Environment, tumbling } from "watersmeet";
import "watersmeet/demo";
import "watersmeet/flink";
import "watersmeet/testing";

const env = new Environment();
const side = (value) => env.fromData([{ key: "a", time: 1, value }]).assignTimestampsAndWatermarks({ timestamp: "time" });
side(1).join(side(2)).where("key").equalTo("key").window(tumbling("5s")).apply((l, r) => [l.value, r.value]).print();
await env.execute();
`;

function run(cwd, command, ...args) {
  try {
    return execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });
  } catch ({ stdout, stderr, message }) {
    throw new Error(`${command} ${args.join(" ")} failed:\n${stdout ?? ""}${stderr ?? message}`);
  }
}

function pack() {
  run(root, "npm", "pack", "--pack-destination", temp);
  return join(
    temp,
    readdirSync(temp).find((name) => name.endsWith(".tgz")),
  );
}

/** A repository of the working tree, so that the check also covers what is not committed yet. */
function repository() {
  const folder = join(temp, "repository");
  const filter = (path) => ![".git", ".cache", "node_modules", "dist", "target"].includes(basename(path));
  cpSync(root, folder, { recursive: true, filter });
  const settings = ["-c", "user.name=check", "-c", "user.email=check@example.invalid", "-c", "commit.gpgsign=false"];
  run(folder, "git", "init");
  run(folder, "git", "add", ".");
  run(folder, "git", ...settings, "commit", "--message", "Check the package");
  return `git+${pathToFileURL(folder).href}`;
}

function checkInstall(name, spec) {
  const project = join(temp, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "private": true, "type": "module" }');
  writeFileSync(join(project, "join.js"), PROGRAM);
  run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", spec);

  assert.equal(run(project, process.execPath, "join.js"), "(1,2)\n");
  const command = (...args) => run(project, join(project, "node_modules/.bin/watersmeet"), ...args);
  const files = [`${EXAMPLES}/data/orders.csv`, `${EXAMPLES}/data/payments.csv`];
  const joined = command("join", ...files, ..."--key order_id --time time --between 0..15m --type anti".split(" "));
  for (const unpaid of [joined, command("run", `${EXAMPLES}/unpaid-orders.ts`)]) {
    assert.deepEqual(unpaid.match(/(?<="order_id":")\d+/g), ["1002", "1003"]);
  }
  // Only a package that was packed where Maven is has the bridge. A git install must not build it.
  const hasBridge = name === "tarball" && spawnSync("mvn", ["--version"]).status === 0;
  const onFlink = () => command("run", `${EXAMPLES}/unpaid-orders.ts`, "--flink", "http://127.0.0.1:1");
  assert.throws(onFlink, hasBridge ? /Cannot reach Flink/ : /lacks its bridge to Flink.*mvn/);
  console.log(`Installed from ${name}, the library and the command work.`);
}

try {
  const tarball = pack();
  run(root, "npx", "--no", "--", "publint", "run", tarball, "--strict");
  run(root, "npx", "--no", "--", "attw", tarball, "--profile", "esm-only");
  console.log("publint and attw find no fault.");
  checkInstall("tarball", tarball);
  checkInstall("git", repository());
} finally {
  rmSync(temp, { recursive: true, force: true });
}
