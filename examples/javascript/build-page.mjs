// Usage: node build-page.mjs [FOLDER]      Writes a page that checks bundles offline (default: build/).
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const folder = process.argv[2] ?? here("build");
const paths = readdirSync(here("../../schemas/rules")).flatMap((name) => [name, `rules/${name}`]);
const files = paths.map((path) => [path, JSON.parse(readFileSync(here(`../../schemas/${path}`), "utf8"))]);

buildSync({
  entryPoints: [here("page.mjs")],
  outfile: join(folder, "page.js"),
  bundle: true,
  minify: true,
  define: { SCHEMA_FILES: JSON.stringify(Object.fromEntries(files)) },
});
copyFileSync(here("index.html"), join(folder, "index.html"));
console.log(`Open ${join(folder, "index.html")}`);
