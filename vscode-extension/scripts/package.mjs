// Bundles the extension and writes ../dist/agentgauge.vsix.

import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

// vsce takes files from one folder only, and the licence is outside this one.
const stage = "dist/package";
rmSync(stage, { recursive: true, force: true });
await build({
  entryPoints: ["src/extension.ts"],
  outfile: `${stage}/extension.js`,
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
});
copyFileSync("package.json", `${stage}/package.json`);
copyFileSync("README.md", `${stage}/README.md`);
copyFileSync("../LICENSE", `${stage}/LICENSE`);

mkdirSync("../dist", { recursive: true });
await createVSIX({
  cwd: resolve(stage),
  packagePath: resolve("../dist/agentgauge.vsix"),
  dependencies: false,
  allowMissingRepository: true,
});
