// Checks a bundle against the published schemas and rules. Runs in Node and, bundled, in a browser.
import Ajv from "ajv/dist/2020.js";
import { isObject, schemaOf } from "./kinds.mjs";
import { applyRules, step } from "./rules.mjs";

export { otherFormat, schemaOf } from "./kinds.mjs";

const schemaError = (pointer, message) => ({ severity: "error", rule: "schema", pointer, message });

/** One problem for each faulty value. Ajv also blames the objects around it, and each branch that it tried. */
function schemaProblems(errors) {
  const messages = new Map();
  const outer = new Set();
  for (const { keyword, instancePath, params, message } of errors) {
    if (keyword === "if") continue;
    const missing = keyword === "required";
    const pointer = instancePath + (missing ? step(params.missingProperty) : "");
    const choices = params.allowedValues ?? (keyword === "const" ? [params.allowedValue] : null);
    const text = missing ? "is required but missing" : choices ? `must be ${choices.join(" or ")}` : message;
    if (!messages.has(pointer)) messages.set(pointer, text);
    for (const { index } of pointer.matchAll(/\//g)) outer.add(pointer.slice(0, index));
  }
  return [...messages].filter(([pointer]) => !outer.has(pointer)).map((found) => schemaError(...found));
}

/**
 * Returns `check(bundle)`, which gives a list of `{severity, rule, pointer, message}`.
 * `load(path)` must return the parsed file at that path inside `schemas/`, such as `rules/play-1.4.json`.
 */
export function createChecker(load) {
  const ajv = new Ajv({ strict: true, allErrors: true });
  const compiled = new Map();
  return function check(bundle) {
    if (!isObject(bundle)) return [schemaError("", "not a bundle: must be an object")];
    const file = schemaOf(bundle);
    if (!compiled.has(file)) compiled.set(file, [ajv.compile(load(file)), load(`rules/${file}`)]);
    const [passes, rules] = compiled.get(file);
    return passes(bundle) ? applyRules(rules, bundle) : schemaProblems(passes.errors);
  };
}

export const isValid = (problems) => problems.every(({ severity }) => severity !== "error");

/** One line, without the control characters that a file's keys could hold. */
export function describe({ severity, rule, pointer, message }) {
  return printable(`${severity}: ${pointer ? `${pointer}: ` : ""}${message} [${rule}]`);
}

export const printable = (text) => text.replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
