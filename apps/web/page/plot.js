// A Chart.js chart that takes its colours from the style sheet, and follows a change of scheme.
import { formatSeconds } from "./format.js";

export const themed = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// A logarithmic axis of whole decades, with space below the least time so that its bar shows.
export function timeAxis(times) {
  const logs = times.filter((time) => time > 0).map(Math.log10);
  const low = logs.length ? Math.floor(Math.min(...logs) - 0.1) : -6;
  const high = logs.length ? Math.ceil(Math.max(...logs)) : 0;
  const decades = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
  return logAxis(decades, formatSeconds);
}

export function logAxis(values, format) {
  return {
    type: "logarithmic",
    min: values[0],
    max: values.at(-1),
    afterBuildTicks: (axis) => (axis.ticks = values.map((value) => ({ value }))),
    ticks: { callback: format, color: themed("quiet"), maxRotation: 0, autoSkipPadding: 8 },
    grid: { color: themed("line"), drawBorder: false, tickLength: 4 },
  };
}

export class Plot {
  #holder;
  #chart = null;
  #configure = null;

  // `holder` has a canvas and an empty state. The chart is redrawn when any of `queries` changes.
  constructor(holder, ...queries) {
    this.#holder = holder;
    for (const query of [matchMedia("(prefers-color-scheme: dark)"), ...queries])
      query.addEventListener("change", () => this.#draw());
  }

  // `configure()` gives a configuration for Chart.js, whose type and plugins never change.
  show(configure, isEmpty) {
    const empty = this.#holder.querySelector(".empty");
    empty.hidden = !isEmpty && Boolean(window.Chart);
    if (!window.Chart)
      empty.firstChild.textContent = "Charts need Chart.js. Install libjs-chart.js on the server.";
    this.#configure = configure;
    this.#draw();
  }

  #draw() {
    if (!window.Chart || !this.#configure) return;
    Chart.defaults.font.family = themed("sans");
    const { options, ...rest } = this.#configure();
    Object.assign(options, { animation: false, maintainAspectRatio: false });
    options.plugins.legend = { display: false };
    if (this.#chart) Object.assign(this.#chart, { data: rest.data, options }).update();
    else this.#chart = new Chart(this.#holder.querySelector("canvas"), { options, ...rest });
  }
}
