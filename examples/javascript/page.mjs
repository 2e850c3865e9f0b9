// The script of index.html. `npm run build` bundles it with Ajv, and defines SCHEMA_FILES.
import { createChecker, describe, isValid } from "./check.mjs";
import { checkBytes, numbered, unreadable } from "./content.mjs";

const check = createChecker((path) => SCHEMA_FILES[path]);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

async function sectionsOf(file) {
  const verdicts = await file.arrayBuffer().then(
    (buffer) => checkBytes(check, new Uint8Array(buffer)),
    (error) => [unreadable("unreadable", `cannot be read: ${error.message}`)],
  );
  return verdicts.map((problems, index) =>
    element(
      "section",
      element("h2", `${numbered(file.name, index, verdicts.length)}: ${isValid(problems) ? "valid" : "INVALID"}`),
      element("ul", ...problems.map((problem) => element("li", describe(problem)))),
    ),
  );
}

document.querySelector("input").addEventListener("change", async ({ target }) => {
  const sections = await Promise.all([...target.files].map(sectionsOf));
  document.querySelector("#verdicts").replaceChildren(...sections.flat());
});
