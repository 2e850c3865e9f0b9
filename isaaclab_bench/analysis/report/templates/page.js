"use strict";
document.documentElement.classList.add("scripted");

const table = document.querySelector(".workloads");
const workloads = [...table.tBodies];
const filter = document.querySelector("#filter");

// The filter, which the sections below the table follow too.
function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const shown = new Set();
  for (const workload of workloads) {
    const cells = workload.rows[0].querySelectorAll(".workload, .verdict");
    const text = [...cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    workload.hidden = !words.every((word) => text.includes(word));
    if (!workload.hidden) shown.add(workload.dataset.entry);
  }
  for (const section of document.querySelectorAll(".topic")) {
    const parts = [...section.querySelectorAll(".part")];
    for (const part of parts) {
      part.hidden = words.length > 0 && !part.dataset.entries?.split(" ").some((entry) => shown.has(entry));
    }
    section.hidden = words.length > 0 && parts.every((part) => part.hidden);
  }
  document.querySelector("#count").textContent = words.length ? `${shown.size} of ${workloads.length}` : "";
}
filter.addEventListener("input", applyFilter);

// Sorting. A row without a value comes last in both directions.
const collator = new Intl.Collator("en", { numeric: true });
for (const header of table.tHead.querySelectorAll("th:not(.trend)")) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: header.textContent });
  header.replaceChildren(button);
  button.addEventListener("click", () => {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const each of header.parentElement.cells) each.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const keyed = workloads.map((each) => [JSON.parse(each.rows[0].cells[header.cellIndex].dataset.order ?? null), each]);
    keyed.sort(([a], [b]) => {
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
    });
    table.append(...keyed.map(([, each]) => each));
  });
}

// A link opens the workload that holds its target, and lifts a filter that hides it.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target?.closest("[hidden]")) {
    filter.value = "";
    applyFilter();
  }
  target?.closest("tbody[data-entry]")?.querySelector("details").setAttribute("open", "");
  return target;
}
reveal(location.hash)?.scrollIntoView();
addEventListener("hashchange", () => reveal(location.hash)?.scrollIntoView());

// Readouts. A chart holds a list of [x, y, text] for each series, in its own coordinates.
const [readout, ring] = ["readout", "ring"].map((id) => Object.assign(document.createElement("div"), { id, hidden: true }));
readout.role = "status";
const parsed = new WeakMap();
let current = null;

function seriesOf(chart) {
  if (!parsed.has(chart)) parsed.set(chart, JSON.parse(chart.dataset.readouts));
  return parsed.get(chart);
}

function show(chart, series, index) {
  const [x, y, text] = seriesOf(chart)[series][index];
  const figure = chart.parentElement;
  const box = figure.getBoundingClientRect();
  const point = new DOMPoint(x, y).matrixTransform(chart.getScreenCTM());
  const [left, top] = [point.x - box.left, point.y - box.top];
  if (readout.parentElement !== figure) figure.append(ring, readout);
  readout.textContent = text;
  readout.hidden = ring.hidden = false;
  Object.assign(ring.style, { left: `${left}px`, top: `${top}px` });
  const across = Math.max(Math.min(left - readout.offsetWidth / 2, box.width - readout.offsetWidth), 0);
  const above = top - readout.offsetHeight - 12;
  Object.assign(readout.style, { left: `${across}px`, top: `${above < 0 ? top + 12 : above}px` });
  current = { chart, series, index };
}

function showNearest(chart, at, candidates = seriesOf(chart).keys()) {
  const weight = "rows" in chart.dataset ? 0 : 3;
  let best = { distance: Infinity };
  for (const series of candidates) {
    for (const [index, [x, y]] of seriesOf(chart)[series].entries()) {
      const distance = Math.hypot(weight * (x - at.x), y - at.y);
      if (distance < best.distance) best = { distance, series, index };
    }
  }
  show(chart, best.series, best.index);
}

function hide() {
  readout.hidden = ring.hidden = true;
  current = null;
}

function point(event) {
  const chart = event.currentTarget;
  showNearest(chart, new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse()));
}

function step(event) {
  const chart = event.currentTarget;
  const all = seriesOf(chart);
  const { series, index } = current?.chart === chart ? current : { series: 0, index: 0 };
  const last = all[series].length - 1;
  const vertical = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const move = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -last, End: last }[event.key] ?? vertical;
  if (event.key === "Escape") hide();
  if (move === undefined) return;
  event.preventDefault();
  if (vertical && all.length > 1) {
    const [x, y] = all[series][index];
    showNearest(chart, { x, y }, [(series + vertical + all.length) % all.length]);
  } else {
    show(chart, series, Math.min(Math.max(index + move, 0), last));
  }
}

for (const chart of document.querySelectorAll("svg[data-readouts]:not([data-readouts='[]'])")) {
  chart.tabIndex = 0;
  chart.addEventListener("pointerdown", point);
  chart.addEventListener("pointermove", point);
  chart.addEventListener("keydown", step);
  chart.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hide());
  chart.addEventListener("blur", () => current?.chart === chart && hide());
  chart.addEventListener("focus", () => {
    const all = seriesOf(chart);
    if (current?.chart !== chart) show(chart, all.length - 1, "rows" in chart.dataset ? 0 : all.at(-1).length - 1);
  });
}

// A saved chart shows its frame: paper, titles and notes.
function save(figure) {
  const chart = figure.querySelector("svg").cloneNode(true);
  const [, , width, height] = figure.dataset.frame.split(" ");
  for (const name of ["data-readouts", "data-rows", "tabindex"]) chart.removeAttribute(name);
  for (const [name, value] of Object.entries({ viewBox: figure.dataset.frame, width: 1.5 * width, height: 1.5 * height })) {
    chart.setAttribute(name, value);
  }
  const file = new Blob([new XMLSerializer().serializeToString(chart)], { type: "image/svg+xml" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: figure.dataset.name }).click();
}

document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (link) reveal(link.hash);
  if (target.matches("figcaption button")) save(target.closest("figure"));
});
