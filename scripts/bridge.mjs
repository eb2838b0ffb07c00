// Builds or checks the Java. `build` needs Maven, `pack` goes without the bridge where there is none, and `check` also
// holds all of the project's Java to its format and to the compiler's warnings, and runs its tests. `format` formats it.
import { spawnSync } from "node:child_process";
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const bridge = join(root, "bridge");
const PROJECTS = ["bridge", "bench/flink", "bench/cluster/peer", "bench/kafka/peers"];
// On Windows mvn is a batch file, which only a shell can start.
const shell = process.platform === "win32";

function maven(project, ...goals) {
  // Standard output is npm's: `npm pack --json` answers there.
  const { status, error } = spawnSync("mvn", ["-B", "-q", ...goals], {
    cwd: join(root, project),
    shell,
    stdio: [0, 2, 2],
  });
  if (error) console.error("This needs Java 17 and Maven, with mvn on the PATH.");
  if (status !== 0) process.exit(1);
}

const changedMs = (path) => statSync(join(bridge, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function build() {
  const sources = readdirSync(join(bridge, "src/main"), { recursive: true }).map((file) => join("src/main", file));
  const builtMs = changedMs("target/lib/watersmeet-bridge.jar");
  if (["pom.xml", "parent/pom.xml", ...sources].every((file) => changedMs(file) < builtMs)) return;
  rmSync(join(bridge, "target"), { recursive: true, force: true });
  maven("bridge", "package", "-Dmaven.test.skip");
}

const commands = {
  build,
  pack() {
    if (spawnSync("mvn", ["--version"], { shell }).status === 0) return build();
    rmSync(join(bridge, "target"), { recursive: true, force: true });
    console.error("There is no Maven here, so the package will lack the bridge to Flink.");
  },
  check() {
    for (const project of PROJECTS) {
      // Warnings show only for what is compiled anew.
      rmSync(join(root, project, "target/maven-status"), { recursive: true, force: true });
      maven(project, "spotless:check", "test", "-Dmaven.compiler.failOnWarning");
    }
    console.log("The Java is formatted, compiles without a warning, and passes its tests.");
  },
  format: () => PROJECTS.forEach((project) => maven(project, "spotless:apply")),
};
commands[process.argv[2]]();
