// A table's groups: the choice of a column, a statistic and an order, and the bar chart.
import { byId, setText } from "./dom.js";
import { axisPower, compareFigures, isFiniteFigure, parseFigure, scaleFigure } from "./figures.js";
import { formatName, plural } from "./format.js";
import { Plot, themed } from "./plot.js";

const LABEL_LENGTH = 18;
const TOOLTIP_LENGTH = 60;

// Spaces around a cell are dropped, so no key can be mistaken for this.
export const keyOf = ({ keys: [key] }) => (key ? formatName(key) : " (empty) ");

function shorten(text, length) {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

// A group with no finite value has no bar, and its label says what it has instead.
function barChart(groups, statistic, title) {
  const figures = groups.map((group) => parseFigure(group[statistic]));
  const textOf = (index) => groups[index][statistic] ?? "none";
  const power = axisPower(figures);
  const data = figures.map((each) => (isFiniteFigure(each) ? scaleFigure(each, power) : null));
  const labels = groups.map((group, index) =>
    shorten(keyOf(group), LABEL_LENGTH) + (data[index] === null ? `: ${textOf(index)}` : ""));
  const backgroundColor = figures.map((each) => themed(each?.sign < 0 ? "rose" : "compute"));
  const color = themed("quiet");
  const y = {
    beginAtZero: true,
    title: { display: power !== 0, text: `in units of 1e${power}`, color },
    ticks: { color },
    grid: { color: ({ tick }) => themed(tick?.value === 0 ? "edge" : "line"), drawBorder: false },
  };
  const callbacks = {
    title: ([{ dataIndex }]) => shorten(keyOf(groups[dataIndex]), TOOLTIP_LENGTH),
    label: ({ dataIndex }) => `${statistic}: ${shorten(textOf(dataIndex), TOOLTIP_LENGTH)}`,
  };
  return {
    type: "bar",
    data: { labels, datasets: [{ label: title, data, backgroundColor, maxBarThickness: 64 }] },
    options: {
      locale: "en-US",
      scales: { x: { ticks: { color, autoSkipPadding: 4 }, grid: { display: false } }, y },
      interaction: { mode: "index", axis: "x", intersect: false },
      plugins: { tooltip: { callbacks, displayColors: false } },
    },
  };
}

export class GroupsView {
  #plot = new Plot(byId("groups-plot"));
  #column = byId("groups-column");
  #statistic = byId("groups-statistic");
  #order = byId("groups-order");
  #columns = [];
  #by;

  // `onChange` is called when `arranged` would give something else.
  constructor(statistics, onChange) {
    this.#statistic.append(...statistics.map((name) => new Option(name, name)));
    this.#statistic.value = "sum";
    byId("groups").addEventListener("change", onChange);
  }

  hide() {
    byId("groups").hidden = true;
  }

  // The column that was chosen stays so, if the answer still has it.
  show({ by: [by], series, groups }) {
    const chosen = this.#column.selectedOptions[0]?.label;
    this.#by = formatName(by);
    this.#columns = series.map((column) =>
      groups.map((keys, index) => ({ keys, ...column.groups[index] })));
    const names = series.map(({ name }) => formatName(name));
    this.#column.replaceChildren(...names.map((name) => new Option(name)));
    this.#column.selectedIndex = Math.max(names.indexOf(chosen), 0);
    byId("groups").hidden = false;
  }

  // The chosen column's groups. Ties stay in the order of their keys, and NaNs go last.
  arranged() {
    const groups = this.#columns[this.#column.selectedIndex];
    const direction = Number(this.#order.value);
    if (!direction) return groups;
    return groups.map((group) => [parseFigure(group[this.#statistic.value]), group])
      .sort(([a], [b]) => (a && b ? direction * compareFigures(a, b) : !a - !b))
      .map(([, group]) => group);
  }

  // Draws the groups that the table shows.
  draw(groups) {
    const statistic = this.#statistic.value;
    const title = `The ${statistic} of ${this.#column.selectedOptions[0].label} by ${this.#by}`;
    const barless = groups.filter((group) => !isFiniteFigure(parseFigure(group[statistic])));
    const absence = barless.length ?
      ` No bar is drawn for ${plural(barless.length, "group")} with no finite ${statistic}.` : "";
    const all = this.#columns[0].length;
    const share = groups.length < all ?
      `, for the ${groups.length} of ${plural(all, "group")} that the table below shows` : "";
    setText(byId("groups-caption"), `${title}${share}.${absence}`);
    this.#plot.show(() => barChart(groups, statistic, title), !groups.length);
  }
}
