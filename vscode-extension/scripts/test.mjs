// Node 20 cannot run TypeScript, so the tests are bundled first.

import { spawnSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { build } from "esbuild";

const outdir = "dist/test";
rmSync(outdir, { recursive: true, force: true });
await build({
  entryPoints: ["test/*.test.ts"],
  outdir,
  bundle: true,
  platform: "node",
  sourcemap: "inline",
});
const files = readdirSync(outdir).map((name) => `${outdir}/${name}`);
const run = spawnSync(process.execPath, ["--enable-source-maps", "--test", ...files], {
  stdio: "inherit",
});
process.exitCode = run.status ?? 1;
