// Fetches Flink from Maven Central, once for each version of the list of its jars.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { codeOf, printable, WatersmeetError } from "../util/errors.js";
import { packageFile } from "../util/package-files.js";

export function defaultCache(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "watersmeet");
}

export async function flinkClassPath(cache: string, notify: (notice: string) => void): Promise<string> {
  const poms = ["cluster", "parent"].map((name) => packageFile(`bridge/${name}/pom.xml`));
  const checksum = createHash("sha256").update(poms.map((pom) => readFileSync(pom, "utf8")).join());
  const folder = join(cache, `flink-${checksum.digest("hex").slice(0, 12)}`);
  const marker = join(folder, "complete");
  if (!existsSync(marker)) {
    notify(`Fetching Flink, about 120 MB, into ${printable(folder)}`);
    const goal = ["-B", "-q", "-f", poms[0], "dependency:copy-dependencies", `-DoutputDirectory=${folder}`];
    await promisify(execFile)("mvn", goal).catch((error: Error & { stdout?: string }) => {
      if (codeOf(error) === "ENOENT")
        throw new WatersmeetError("A local cluster needs Java 17 and Maven. Install them.");
      throw new WatersmeetError(
        printable(`Maven could not fetch Flink: ${(error.stdout || error.message).split("\n")[0]}`),
      );
    });
    writeFileSync(marker, "");
  }
  return join(folder, "*");
}
