// Usage: node validate.mjs BUNDLE.json...      Exits 1 if any is invalid.
import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";

const schema = JSON.parse(readFileSync(new URL("../../schemas/bundle-1.4.json", import.meta.url), "utf8"));
const validate = new Ajv({ strict: true, allErrors: true }).compile(schema);

for (const path of process.argv.slice(2)) {
  const valid = validate(JSON.parse(readFileSync(path, "utf8")));
  console.log(`${path}: ${valid ? "valid" : "INVALID"}`);
  for (const error of validate.errors ?? []) console.log(`  error: ${error.instancePath}: ${error.message}`);
  if (!valid) process.exitCode = 1;
}
