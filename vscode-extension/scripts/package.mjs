// Bundles the extension, with the wheel in ../dist, and writes ../dist/agentgauge.vsix.

import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { createVSIX } from "@vscode/vsce";
import AdmZip from "adm-zip";
import { build } from "esbuild";

// vsce takes files from one folder only.
const stage = "dist/package";
const vsix = resolve("../dist/agentgauge.vsix");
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
const wheel = readdirSync("../dist").find((name) => name.endsWith(".whl"));
const copies = {
  "package.json": "package.json",
  "README.md": "README.md",
  "media/icon.png": "media/icon.png",
  "../LICENSE": "LICENSE",
  "../docs/images": "media",
  "../scripts/install.py": "server/install.py",
  [`../dist/${wheel}`]: `server/${wheel}`,
};
for (const [from, to] of Object.entries(copies)) {
  cpSync(from, `${stage}/${to}`, { recursive: true });
}
await createVSIX({
  cwd: resolve(stage),
  packagePath: vsix,
  dependencies: false,
  allowMissingRepository: true,
});

// vsce takes a README's pictures only from a web server. The editor also shows embedded ones.
const zip = new AdmZip(vsix);
const readme = zip
  .readAsText("extension/readme.md")
  .replace(/<!-- picture: (\S+), (.+) -->/g, (_, name, text) => {
    const data = readFileSync(`../docs/images/${name}`, "base64");
    return `![${text}](data:image/png;base64,${data})`;
  });
zip.updateFile("extension/readme.md", Buffer.from(readme));
zip.writeZip();
