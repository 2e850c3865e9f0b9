// Checks bundles from the command line.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { gunzipSync } from "node:zlib";
import { createChecker, describe, isValid, printable } from "./check.mjs";
import { checkBytes, numbered, unreadable } from "./content.mjs";

const USAGE = `Usage: node validate.mjs [--json] [--strict] FILE_OR_FOLDER...
  --json    print one JSON object for each bundle
  --strict  fail on warnings too
Exits with 1 if a bundle is invalid, and with 2 on wrong usage.`;
const MAX_UNPACKED_BYTES = 256 * 1024 * 1024;

const check = createChecker((path) => JSON.parse(readFileSync(new URL(`../../schemas/${path}`, import.meta.url), "utf8")));

function refuse(message) {
  console.error(message);
  process.exit(2);
}

function checkFile(path) {
  let bytes;
  try {
    bytes = readFileSync(path);
    if (bytes[0] === 0x1f && bytes[1] === 0x8b) bytes = gunzipSync(bytes, { maxOutputLength: MAX_UNPACKED_BYTES });
  } catch (error) {
    return [unreadable("unreadable", `cannot be read: ${error.message}`)];
  }
  return checkBytes(check, bytes);
}

/** Each file at any depth with its verdicts, less hidden files and those of the other formatters. */
function* checkFolder(folder) {
  let entries;
  try {
    entries = readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    yield [folder, [unreadable("unreadable", `cannot be listed: ${error.message}`)]];
    return;
  }
  for (const entry of entries.filter(({ name }) => !name.startsWith(".")).sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) {
      yield* checkFolder(path);
    } else if (/\.(json|jsonl|ndjson)(\.gz)?$/i.test(entry.name)) {
      const verdicts = checkFile(path);
      if (!verdicts.every((problems) => problems[0]?.rule === "other-format")) yield [path, verdicts];
    }
  }
}

function report(source, problems, { json, strict }) {
  const valid = strict ? problems.length === 0 : isValid(problems);
  const lines = [`${printable(source)}: ${valid ? "valid" : "INVALID"}`, ...problems.map(describe)];
  console.log(json ? JSON.stringify({ source, valid, problems }) : lines.join("\n  "));
  if (!valid) process.exitCode = 1;
}

function readArguments() {
  const flag = { type: "boolean" };
  try {
    return parseArgs({ options: { json: flag, strict: flag, help: flag }, allowPositionals: true });
  } catch (error) {
    return refuse(`${error.message}\n${USAGE}`);
  }
}

function isFolder(path) {
  try {
    return statSync(path).isDirectory();
  } catch (error) {
    return refuse(printable(error.code === "ENOENT" ? `No such file or folder: ${path}` : error.message));
  }
}

const { values: options, positionals: paths } = readArguments();
if (options.help) {
  console.log(USAGE);
  process.exit(0);
}
if (paths.length === 0) refuse(USAGE);
const folders = new Set(paths.filter(isFolder));
for (const path of paths) {
  const files = folders.has(path) ? [...checkFolder(path)] : [[path, checkFile(path)]];
  if (files.length === 0) files.push([path, [unreadable("empty", "holds no bundle")]]);
  for (const [file, verdicts] of files) {
    verdicts.forEach((problems, index) => report(numbered(file, index, verdicts.length), problems, options));
  }
}
