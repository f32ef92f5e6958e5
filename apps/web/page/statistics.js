// A file's statistics, with a row for each column or group, a page of rows at a time. Figures stay
// the strings that the server sent.
import { byId, classed, element, fillTable } from "./dom.js";
import { formatCount, formatName, plural } from "./format.js";
import { GroupsView, keyOf } from "./groups.js";

const PAGE_ROWS = 100;

export class StatisticsView {
  #filter = byId("statistics-filter");
  #statistics;
  #groups;
  #listing;
  #rows = [];
  #page = 0;

  // `statistics` names the figures that the server gives for each column or group.
  constructor(statistics) {
    this.#statistics = statistics;
    this.#groups = new GroupsView(statistics, () => this.#list());
    this.#filter.addEventListener("input", () => this.#turnTo(0));
    byId("statistics-previous").addEventListener("click", () => this.#turnTo(this.#page - 1));
    byId("statistics-next").addEventListener("click", () => this.#turnTo(this.#page + 1));
  }

  hide() {
    byId("statistics").hidden = true;
  }

  #listColumns({ series }, fileName) {
    this.#groups.hide();
    return {
      noun: "column",
      count: series.length,
      heading: "name",
      fields: [...new Set(["count", "missing", ...this.#statistics])],
      rows: () => series,
      nameOf: ({ name }) => formatName(name ?? fileName),
    };
  }

  #listGroups(answer) {
    this.#groups.show(answer);
    return {
      noun: "group",
      count: answer.groups.length,
      heading: formatName(answer.by[0]),
      fields: [...new Set(["count", ...this.#statistics])],
      rows: () => this.#groups.arranged(),
      nameOf: keyOf,
      draw: (groups) => this.#groups.draw(groups),
    };
  }

  show(answer, fileName) {
    const { series, notes, csv } = answer;
    const isGrouped = answer.by.length > 0;
    this.#listing = isGrouped ? this.#listGroups(answer) : this.#listColumns(answer, fileName);
    const { noun, count } = this.#listing;
    const ddof = (isGrouped ? series[0].groups[0] : series[0])?.ddof;
    byId("statistics-title").replaceChildren(element("bdi", {}, formatName(fileName)), " ",
      classed("span", "quiet", plural(count, noun) + (ddof ? `, ddof ${ddof}` : "")));
    byId("statistics-notes").replaceChildren();
    for (const note of notes)
      byId("statistics-notes").append(element("li", {}, note.replace(`${fileName}: note: `, "")));
    byId("statistics-notes").hidden = !notes.length;

    // The byte-order mark makes spreadsheets read the names as UTF-8.
    const link = byId("statistics-download");
    URL.revokeObjectURL(link.href);
    link.href = URL.createObjectURL(new Blob(["\ufeff", csv], { type: "text/csv" }));
    link.download = `${fileName.replace(/(?<=.)\.[^.]*$/, "")}-${isGrouped ? "groups" : "stats"}.csv`;

    this.#filter.value = "";
    this.#filter.placeholder = this.#filter.ariaLabel = `Find a ${noun}`;
    this.#filter.hidden = count < 2;
    byId("statistics").hidden = false;
    this.#list();
  }

  #list() {
    const { rows, nameOf } = this.#listing;
    this.#rows = rows().map((row) => [nameOf(row), row]);
    this.#turnTo(0);
  }

  #turnTo(page) {
    const { noun, heading, fields, draw } = this.#listing;
    const wanted = this.#filter.value.toLowerCase();
    const found = this.#rows.filter(([name]) => name.toLowerCase().includes(wanted));
    const first = page * PAGE_ROWS;
    const shown = found.slice(first, first + PAGE_ROWS);
    const table = byId("statistics-table");
    this.#page = page;
    const asText = (text) => classed("bdi", "text", text ?? "–");
    fillTable(table, [asText(heading), ...fields],
      shown.map(([name, row]) => [name, ...fields.map((field) => row[field])].map(asText)));
    draw?.(shown.map(([, row]) => row));
    table.parentElement.scrollTop = 0;

    const [previous, next] = [byId("statistics-previous"), byId("statistics-next")];
    const focused = document.activeElement;
    previous.disabled = page === 0;
    next.disabled = first + PAGE_ROWS >= found.length;
    if (focused.disabled) (focused === next ? previous : next).focus();
    byId("statistics-pages").hidden = this.#rows.length <= PAGE_ROWS && !wanted;
    byId("statistics-range").textContent = !found.length ? `No ${noun} has such a name.` :
      `${formatCount(first + 1)} to ${formatCount(first + shown.length)} of ` +
      plural(found.length, noun);
  }
}
