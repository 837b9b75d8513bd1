// Fills each table that names a source with the selection's figures, under the columns that it has.
import { drawCell, valueAt } from "./cells.js";
import { all, allShown, element } from "./dom.js";
import { blockedFigures, fileFigures, layerFigures, partyFigures } from "./figures.js";
import { longestWaits, requestFigures, slowestOf, waitFigures } from "./examples.js";

// A source of this kind gives the figures for a row of the whole trace's table, or null.
const ROW_SOURCES = {
  devices: ({ devices }, row) => devices.get(row.querySelector("[data-filter=device]").dataset.choice),
  stack: ({ slices, selection, devices }, row, place) => layerFigures(slices, selection, devices, place),
  device: ({ device }, row) => {
    const figures = row.dataset.path ? valueAt(device, row.dataset.path) : device;
    return figures?.count === 0 ? null : figures;
  },
};

// A source of this kind gives the figures of all the rows.
const LIST_SOURCES = {
  parties: ({ slices, selection, device }) => partyFigures(slices, selection, device),
  files: ({ slices, selection }) => fileFigures(slices, selection),
  slowest: ({ slices, device }) => slowestOf(device.examples).map((example) => requestFigures(slices, example)),
  waits: ({ slices, selection }) => blockedFigures(slices, selection),
  longest: ({ slices, selection }) => longestWaits(selection).map((example) => waitFigures(slices, example)),
};

// This leads from each table to its rows and hidden headings, as ioparse wrote them.
const wholeTraceTables = new Map();

function listRows(table, scope) {
  const { source } = table.dataset;
  if (LIST_SOURCES[source]) return LIST_SOURCES[source](scope).map((figures) => ({ figures }));
  return wholeTraceTables.get(table).rows
    .map((original, place) => ({ original, figures: ROW_SOURCES[source](scope, original, place) }))
    .filter((row) => row.figures);
}

function isLeftOut({ dataset }, allFigures) {
  if ("optional" in dataset) return !allFigures.some((figures) => valueAt(figures, dataset.key));
  return Boolean(dataset.key && allFigures.length) && valueAt(allFigures[0], dataset.key) === undefined;
}

// A column that has neither key nor cell holds the row's label, which stays as it was.
function drawRows(headings, rows) {
  const allFigures = rows.map((row) => row.figures);
  for (const heading of headings) heading.hidden = isLeftOut(heading, allFigures);
  return rows.map(({ original, figures }) => {
    const row = original?.cloneNode(false) ?? element("tr");
    row.append(...headings.map((heading, i) => {
      if (heading.hidden) return element("td", { hidden: "" });
      return heading.dataset.key || heading.dataset.cell ? drawCell(heading, figures, allFigures) : original.cells[i].cloneNode(true);
    }));
    return row;
  });
}

function fillTable(table, scope) {
  const headings = [...table.tHead.rows[0].cells];
  const rows = drawRows(headings, listRows(table, scope));
  const colspan = headings.filter((heading) => !heading.hidden).length;
  if (!rows.length) rows.push(element("tr", { class: "none" }, element("td", { class: "text", colspan }, "None in this selection.")));
  table.tBodies[0].replaceChildren(...rows);
}

function restoreTable(table) {
  const { rows, hiddenHeadings } = wholeTraceTables.get(table);
  for (const heading of table.tHead.rows[0].cells) heading.hidden = hiddenHeadings.includes(heading);
  table.tBodies[0].replaceChildren(...rows);
}

export function rememberTables() {
  for (const table of all("table[data-source]"))
    wholeTraceTables.set(table, { rows: [...table.tBodies[0].rows], hiddenHeadings: all("thead [hidden]", table) });
}

export function updateTables(slices, selection, devices) {
  for (const table of allShown("table[data-source]")) {
    const label = table.closest("[data-device]")?.dataset.device;
    if (!selection.isActive) restoreTable(table);
    else fillTable(table, { slices, selection, devices, device: devices.get(label) });
  }
}
