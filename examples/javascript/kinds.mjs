// Tells what a JSON value is, from which keys it has.

export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const has = (value, ...keys) => isObject(value) && keys.every((key) => Object.hasOwn(value, key));

function kindOf(bundle) {
  const { run } = bundle;
  if (has(bundle, "phases")) return "startup";
  if (has(bundle, "learning")) return "training";
  if (has(bundle, "reward")) return "play";
  if (!isObject(run)) return "runtime";
  if (has(bundle, "checkpoint_path")) return (run.max_iterations ?? null) === null ? "play" : "training";
  return typeof run.framework === "string" && !has(run, "max_iterations") ? "play" : "runtime";
}

/** The file name of the schema that applies to an object. */
export function schemaOf(bundle) {
  if (!has(bundle.run, "backend") || has(bundle.run, "config")) return `${kindOf(bundle)}-1.4.json`;
  return `${has(bundle, "phases") ? "startup" : "training"}-1.0-draft.json`;
}

const EXPORT = "an export for a tracking service";

function isBencherEntry(entry) {
  const [key, members] = isObject(entry) ? ["value", Object.values(entry)] : ["measures", entry];
  return Array.isArray(members) && members.length > 0 && members.every((each) => has(each, key));
}

/** What the value is, if it is one of the files that lie beside bundles. Otherwise null. */
export function otherFormat(value) {
  if (Array.isArray(value)) {
    const isPhaseList = value.length > 0 && value.every((item) => has(item, "phase_name"));
    const isExport = value.length > 0 && value.every((item) => has(item, "name", "unit", "value"));
    return isPhaseList ? "a file of the json or summary formatter" : isExport ? EXPORT : null;
  }
  if (!isObject(value) || has(value, "run")) return null;
  const isPhase = (candidate) => has(candidate, "phase", "workflow_name");
  if (isPhase(value)) return "a file of the osmo formatter";
  if (Object.values(value).some(isPhase)) return "a file of the omniperf formatter";
  if (has(value, "timings_ms")) return "a file of profile timings";
  if (has(value, "phases") && !has(value, "versions") && !has(value, "hardware")) return "a run manifest";
  const entries = Object.values(value);
  return entries.length > 0 && entries.every(isBencherEntry) ? EXPORT : null;
}
