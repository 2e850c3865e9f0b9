// Interprets a file of `schemas/rules/`.

export const step = (key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
const isContainer = (value) => typeof value === "object" && value !== null;
const member = (value, key) => (isContainer(value) && Object.hasOwn(value, key) ? value[key] : null);

/** Whole seconds and microseconds. `Date.parse` would take a time without a zone as local, and keep milliseconds. */
function instant(timestamp) {
  const [, day, clock, fraction = "", sign, hours, minutes] =
    /^(.{10}).(.{8})(?:\.(\d+))?(?:Z|([+-])(\d\d):?(\d\d))?$/.exec(timestamp);
  const zone = sign ? `${sign}${hours}:${minutes}` : "Z";
  return [Date.parse(`${day}T${clock}${zone}`) / 1000, Number(fraction.padEnd(6, "0").slice(0, 6))];
}

const OPERATORS = {
  not: (a) => !a,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  len: (a) => (Array.isArray(a) ? a : Object.keys(a)).length,
  close: (a, b, relative, absolute) =>
    Math.abs(a - b) <= Math.max(relative * Math.max(Math.abs(a), Math.abs(b)), absolute),
  seconds_between(start, end) {
    const [from, to] = [instant(start), instant(end)];
    return ((to[0] - from[0]) * 1e6 + (to[1] - from[1])) / 1e6;
  },
};

function evaluate(expression, subject) {
  if (!Array.isArray(expression)) return expression;
  const [operator, ...operands] = expression;
  const value = (operand) => evaluate(operand, subject);
  if (operator === "get") return operands.reduce(member, subject);
  if (operator === "and") return operands.every(value);
  if (operator === "or") return operands.some(value);
  if (!Object.hasOwn(OPERATORS, operator)) throw new Error(`The rules use an unknown operator: ${operator}`);
  return OPERATORS[operator](...operands.map(value));
}

/** Each object at one of `places`, as `[pointer, object]`. */
function objectsAt(places, bundle) {
  const descend = (found, name) =>
    found.flatMap(([pointer, parent]) =>
      (name === "*" ? Object.keys(parent) : [name])
        .map((key) => [pointer + step(key), member(parent, key)])
        .filter(([, child]) => isContainer(child)),
    );
  return places.flatMap((place) => place.split("/").slice(1).reduce(descend, [["", bundle]]));
}

/** The errors of a bundle that passes its schema, or, if it has none, its warnings. */
export function applyRules({ rules, known_keys: knownKeys }, bundle) {
  const broken = (wanted) =>
    rules
      .filter(({ severity }) => severity === wanted)
      .flatMap(({ id, severity, at, field, holds, message }) =>
        objectsAt(at, bundle)
          .filter(([, subject]) => !evaluate(holds, subject))
          .map(([pointer]) => ({ severity, rule: id, pointer: pointer + field, message })),
      );
  const errors = broken("error");
  if (errors.length > 0) return errors;
  const unknown = knownKeys.flatMap(({ at, keys }) =>
    objectsAt(at, bundle).flatMap(([pointer, subject]) =>
      Object.keys(subject)
        .filter((key) => !keys.includes(key))
        .map((key) => ({ severity: "warning", rule: "unknown-key", pointer: pointer + step(key), message: "unknown key" })),
    ),
  );
  return [...broken("warning"), ...unknown];
}
