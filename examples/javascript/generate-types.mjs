// Usage: node generate-types.mjs [FILE]      Writes the TypeScript types of the schemas (default: bundles.d.ts).
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const load = (name) => JSON.parse(readFileSync(new URL(`../../schemas/${name}.json`, import.meta.url), "utf8"));
const unionOf = (description, names) => ({ description, tsType: names.join(" | ") });

/** What a type can state. Bounds and conditions would come out as intersections and numbered copies. */
function shapeOf(schema) {
  if (typeof schema !== "object") return schema;
  const { $ref, description, anyOf, items, properties, additionalProperties } = schema;
  if ($ref) return { description, tsType: $ref.split("/").at(-1) };
  const stated = ["description", "type", "enum", "const", "required"].filter((keyword) => keyword in schema);
  return {
    ...Object.fromEntries(stated.map((keyword) => [keyword, schema[keyword]])),
    ...(anyOf && { anyOf: anyOf.map(shapeOf) }),
    ...(items && { items: shapeOf(items) }),
    ...(properties && { properties: shapesOf(properties) }),
    // A model is closed here, so that a misspelt key is a type error.
    ...(additionalProperties && !properties && { additionalProperties: shapeOf(additionalProperties) }),
  };
}
const shapesOf = (schemas) => Object.fromEntries(Object.entries(schemas).map(([name, part]) => [name, shapeOf(part)]));

const current = load("bundle-1.4").$defs;
const drafts = ["training-1.0-draft", "startup-1.0-draft"].map(load);
const definitions = Object.assign({}, ...drafts.map((draft) => ({ ...draft.$defs, [draft.title]: draft })), current);
const $defs = {
  BenchmarkBundle: unionOf("A bundle of any kind.", Object.keys(current).filter((name) => name.endsWith("Bundle"))),
  DraftBundle: unionOf("A bundle in the draft of schema 1.0.", drafts.map(({ title }) => title)),
  ...shapesOf(definitions),
};

const stored = unionOf("Whatever a valid file can hold.", ["BenchmarkBundle", "DraftBundle"]);
const parts = await Promise.all(
  Object.entries({ StoredBundle: stored, ...$defs }).map(([name, schema]) =>
    compile(schema, name, { additionalProperties: false, bannerComment: "", style: { printWidth: 120 } }),
  ),
);
const banner = "// Generated from the schemas by `make generated`. Do not edit.\n";
writeFileSync(process.argv[2] ?? new URL("bundles.d.ts", import.meta.url), [banner, ...parts].join("\n"));
