// From the bytes of a file to the verdict on each bundle in it.
import { isObject, otherFormat } from "./kinds.mjs";

export const unreadable = (rule, message) => [{ severity: "error", rule, pointer: "", message }];

function parseValues(bytes) {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8";
  const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  try {
    return [JSON.parse(text)];
  } catch (error) {
    try {
      return text.trim().split(/\s*\n\s*/).map((line) => JSON.parse(line));
    } catch {
      throw error; // It is not JSON Lines either, and the first error has the true position.
    }
  }
}

/** A list of problems for each bundle in a `Uint8Array` of JSON or JSON Lines. An array holds many. */
export function checkBytes(check, bytes) {
  let values;
  try {
    values = parseValues(bytes);
  } catch (error) {
    return [unreadable("syntax", `not JSON: ${error.message}`)];
  }
  const isBatch = (value) => Array.isArray(value) && isObject(value[0]) && !otherFormat(value);
  return values
    .flatMap((value) => (isBatch(value) ? value : [value]))
    .map((value) => {
      const other = otherFormat(value);
      return other ? unreadable("other-format", `not a bundle: this is ${other}`) : check(value);
    });
}

export const numbered = (name, index, count) => (count === 1 ? name : `${name} (bundle ${index + 1} of ${count})`);
