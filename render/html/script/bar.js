// The bar at the top, which says what is selected and has a field for each part of that.
import { all, button, element } from "./dom.js";
import { exactSeconds, formatClockSpan, roundSeconds } from "./format.js";
import { FILTERS, NO_SELECTION } from "./selection.js";
import { changeState } from "./state.js";

const deviceTitle = ({ device, name }) => (name ? `${name} (${device})` : device);
const secondsSpan = (fromNs, toNs) => `${exactSeconds(fromNs)} to ${exactSeconds(toNs)} s`;
const shellWord = (word) => (/^[\w.,:/+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function choicesOf(slices) {
  const parties = [...new Set(slices.rows.map((row) => slices.parties[row.party].title))].sort();
  return {
    device: slices.devices.map((device) => [device.device, deviceTitle(device)]),
    party: parties.map((title) => [title, title]),
    op: [...new Set(slices.rows.flatMap((row) => row.op ?? []))].map((op) => [op, op]),
  };
}

export function createBar(slices) {
  const choices = choicesOf(slices);
  const timeField = (name, text) => element("label", {}, text,
    element("input", { name, inputmode: "decimal", autocomplete: "off", size: 8 }), "s");
  const filterField = ([name, noun]) => element("select", { name, "aria-label": `Filter by ${noun}` },
    element("option", { value: "" }, `Any ${noun}`), ...choices[name].map(([value, text]) => element("option", { value }, text)));
  const fields = element("div", { class: "fields" },
    timeField("start", "From"), timeField("end", "to"), ...Object.entries(FILTERS).map(filterField));
  const unfold = button("Select", () => unfold.setAttribute("aria-expanded", fields.classList.toggle("unfolded")),
    { class: "unfold", "aria-expanded": false });
  fields.addEventListener("change", ({ target }) => changeState({ [target.name]: target.value.trim() }));
  document.querySelector("header").after(element("div", { class: "selection", role: "region", "aria-label": "Selection" },
    element("p", { role: "status" }), unfold, fields, button("Show all", () => changeState(NO_SELECTION), { class: "reset" })));
  // What a link scrolls to must not end up under the bar.
  new ResizeObserver(([{ target }]) => document.documentElement.style.setProperty("scroll-padding-top", `${target.offsetHeight + 12}px`))
    .observe(fields.parentNode);
}

function filterWords(slices, selection) {
  const device = slices.devices.find((each) => each.device === selection.device);
  const words = { ...selection, device: device ? deviceTitle(device) : selection.device };
  return Object.entries(FILTERS).flatMap(([key, noun]) => (words[key] ? [`${noun} ${words[key]}`] : []));
}

// These flags make ioparse report what the tables show.
function selectionFlags(slices, selection) {
  const name = slices.parties[selection.parties[0]]?.name;
  const [start, end] = selection.slicedNs.map((ns) => selection.isZoomed && `${exactSeconds(ns)}s`);
  return Object.entries({ start, end, device: selection.device, process: name, op: selection.op })
    .flatMap(([flag, value]) => (value ? [`--${flag} ${shellWord(value)}`] : [])).join(" ");
}

function describeSelection(slices, selection) {
  const { fromNs, toNs, slicedNs } = selection;
  const clock = formatClockSpan(fromNs, toNs);
  const span = selection.isZoomed ? [`${secondsSpan(fromNs, toNs)}${clock && ` (${clock})`}`] : [];
  const isRounded = slicedNs[0] !== fromNs || slicedNs[1] !== toNs;
  if (!selection.isActive) return [element("span", {}, "Whole trace. Drag across a chart or click a name to select.")];
  return [element("b", {}, `Only ${[...span, ...filterWords(slices, selection)].join(", ")}.`),
    isRounded ? ` Tables are rounded to whole slices: ${secondsSpan(...slicedNs)}.` : "",
    slices.notes.percentiles ? ` ${slices.notes.percentiles}` : "",
    " ", element("code", {}, selectionFlags(slices, selection))];
}

// Each heading says what its section covers, which also serves every sheet of paper.
function labelSections(slices, selection) {
  const filters = filterWords(slices, selection);
  const inTables = [selection.isZoomed && secondsSpan(...selection.slicedNs), ...filters];
  const inCharts = [selection.isZoomed && secondsSpan(selection.fromNs, selection.toNs),
    (selection.party || selection.op) && "all I/O, not only the filter's"];
  for (const heading of all("main > section[id]:not(#explanations) > h2")) {
    const section = heading.parentNode;
    const follows = section.id === "timeline" ? inCharts : section.querySelector("[data-source], .histogram") && inTables;
    const scope = selection.isActive ? (follows || ["whole trace"]).filter(Boolean).join(", ") : "";
    heading.querySelector(".scope")?.remove();
    if (scope) heading.append(element("span", { class: follows ? "scope" : "scope unselected" }, ` ${scope}`));
  }
}

function showChoice(select, value) {
  if (value && ![...select.options].some((option) => option.value === value)) select.append(element("option", { value }, value));
  select.value = value ?? "";
}

export function updateBar(slices, selection) {
  const bar = document.querySelector(".selection");
  const field = (name) => bar.querySelector(`[name=${name}]`);
  bar.querySelector("[role=status]").replaceChildren(
    ...selection.complaints.map((text) => element("strong", {}, `${text} `)), ...describeSelection(slices, selection));
  bar.querySelector(".reset").disabled = !selection.isActive && !selection.complaints.length;
  for (const [name, ns, wholeNs] of [["start", selection.fromNs, slices.edges_ns[0]], ["end", selection.toNs, slices.edges_ns.at(-1)]])
    Object.assign(field(name), { value: ns === wholeNs ? "" : exactSeconds(ns), placeholder: roundSeconds(wholeNs, 1e6) });
  for (const name of Object.keys(FILTERS)) showChoice(field(name), selection[name]);
  labelSections(slices, selection);
}

// Every sheet of paper repeats the selection in its margin, where the browser can do that.
export function labelSheets() {
  const words = document.querySelector(".selection b")?.textContent ?? "";
  document.documentElement.style.setProperty("--selection", JSON.stringify(words));
}
