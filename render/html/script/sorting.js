// Sorts any table by any column. The tables of one kind, one for each device, sort together.
import { all, allShown, button } from "./dom.js";
import { changeState, readState } from "./state.js";

const naturalOrder = new Intl.Collator("en", { numeric: true });
const unsortedPlaces = new WeakMap();

const columnsOf = (table) => [...table.tHead.rows[0].cells];
const slug = (text) => text.trim().toLowerCase().replace(/[^a-z0-9.]+/g, "_");
const tableName = (table) => slug(`${table.closest("section[id]")?.id ?? ""} ${columnsOf(table)[0].textContent}`);

// Returns the state's entry for the table: its column, with a minus sign if that descends.
const orderOf = (table, state) =>
  state.getAll("sort").find((entry) => entry.startsWith(`${tableName(table)}:`))?.split(":")[1];

// Figures descend first and text ascends first. A third click brings back the report's own order.
function nextOrder(table, heading) {
  const column = slug(heading.textContent);
  const cycle = heading.matches(".text") ? [column, `-${column}`] : [`-${column}`, column];
  const order = cycle[cycle.indexOf(orderOf(table, readState())) + 1];
  const others = readState().getAll("sort").filter((entry) => !entry.startsWith(`${tableName(table)}:`));
  changeState({ sort: [...others, order && `${tableName(table)}:${order}`] });
}

export function startSorting() {
  for (const table of all("section:not(#explanations) table"))
    for (const heading of columnsOf(table))
      if (heading.textContent.trim())
        heading.replaceChildren(button(heading.textContent, () => nextOrder(table, heading), { class: "plain" }));
}

// A divided bar sorts by its share of queue time. An unknown value is null, and comes last.
function sortValue(cell) {
  if (!cell || cell.textContent === "-") return null;
  if (cell.dataset.value) return Number(cell.dataset.value);
  return cell.querySelector(".split") ? parseFloat(cell.querySelector(".queue")?.style.width ?? 0) : cell.textContent;
}

function compareValues(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * (typeof a === "number" && typeof b === "number" ? a - b : naturalOrder.compare(a, b));
}

function sortTable(table, order = "") {
  const rows = [...table.tBodies[0].rows];
  const sign = order.startsWith("-") ? -1 : 1;
  const column = columnsOf(table).findIndex((heading) => order && slug(heading.textContent) === order.replace("-", ""));
  if (column < 0 && !table.tHead.querySelector("[aria-sort]")) return;
  rows.forEach((row, place) => unsortedPlaces.has(row) || unsortedPlaces.set(row, place));
  for (const heading of columnsOf(table)) heading.removeAttribute("aria-sort");
  columnsOf(table)[column]?.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
  table.tBodies[0].append(...rows.sort((a, b) =>
    compareValues(sortValue(a.cells[column]), sortValue(b.cells[column]), sign) ||
    unsortedPlaces.get(a) - unsortedPlaces.get(b)));
}

export function sortTables(state) {
  for (const table of allShown("table")) sortTable(table, orderOf(table, state));
}
