// A file's statistics, a page of rows at a time. Figures stay the strings that the server sent.
import { byId, classed, element, fillTable } from "./dom.js";
import { formatCount, formatName, plural } from "./format.js";

const PAGE_ROWS = 100;

export class StatisticsView {
  #filter = byId("statistics-filter");
  #fields;
  #rows = [];
  #page = 0;

  // `statistics` names the figures that the server gives for each column.
  constructor(statistics) {
    this.#fields = [...new Set(["count", "missing", ...statistics])];
    this.#filter.addEventListener("input", () => this.#turnTo(0));
    byId("statistics-previous").addEventListener("click", () => this.#turnTo(this.#page - 1));
    byId("statistics-next").addEventListener("click", () => this.#turnTo(this.#page + 1));
  }

  hide() {
    byId("statistics").hidden = true;
  }

  show({ series, notes, csv }, fileName) {
    this.#rows = series.map((each) =>
      [formatName(each.name ?? fileName), ...this.#fields.map((field) => each[field] ?? "–")]);
    const ddof = series.length ? `, ddof ${series[0].ddof}` : "";
    byId("statistics-title").replaceChildren(element("bdi", {}, formatName(fileName)), " ",
      classed("span", "quiet", plural(series.length, "column") + ddof));
    byId("statistics-notes").replaceChildren();
    for (const note of notes)
      byId("statistics-notes").append(element("li", {}, note.replace(`${fileName}: note: `, "")));
    byId("statistics-notes").hidden = !notes.length;

    // The byte-order mark makes spreadsheets read the names as UTF-8.
    const link = byId("statistics-download");
    URL.revokeObjectURL(link.href);
    link.href = URL.createObjectURL(new Blob(["\ufeff", csv], { type: "text/csv" }));
    link.download = `${fileName.replace(/(?<=.)\.[^.]*$/, "")}-stats.csv`;

    this.#filter.value = "";
    this.#filter.hidden = series.length < 2;
    byId("statistics").hidden = false;
    this.#turnTo(0);
  }

  #turnTo(page) {
    const wanted = this.#filter.value.toLowerCase();
    const found = this.#rows.filter(([name]) => name.toLowerCase().includes(wanted));
    const first = page * PAGE_ROWS;
    const shown = found.slice(first, first + PAGE_ROWS);
    const table = byId("statistics-table");
    this.#page = page;
    fillTable(table, ["name", ...this.#fields],
      shown.map((row) => row.map((text) => classed("bdi", "text", text))));
    table.parentElement.scrollTop = 0;

    const [previous, next] = [byId("statistics-previous"), byId("statistics-next")];
    const focused = document.activeElement;
    previous.disabled = page === 0;
    next.disabled = first + PAGE_ROWS >= found.length;
    if (focused.disabled) (focused === next ? previous : next).focus();
    byId("statistics-pages").hidden = this.#rows.length <= PAGE_ROWS && !wanted;
    byId("statistics-range").textContent = !found.length ? "No column has such a name." :
      `${formatCount(first + 1)} to ${formatCount(first + shown.length)} of ` +
      plural(found.length, "column");
  }
}
