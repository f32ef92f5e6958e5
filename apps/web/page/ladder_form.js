// The ladder's controls, which offer only what the chosen device and experiment can do.
import { byId, element } from "./dom.js";
import { formatCount, formatShortCount } from "./format.js";

const COUNTS = [10, 14, 16, 18, 20, 22, 26, 28, 30, 32].map((power) => 2 ** power);
const EMULATOR_COUNT = 2 ** 22; // a climb or a sweep in a few seconds

// The rungs that each sweep can take, and the one that it takes at first.
const SWEPT = {
  size: { offered: [1, 3, 4, 5, 6, 8], first: 8 },
  threads: { offered: [3, 4, 5, 6], first: 4 },
};

// How many results a run with these settings gives.
export function resultCount({ sweep, rungs, count }, limits) {
  if (sweep === "threads") return Math.log2(limits.ladder_threads) + 1;
  if (sweep === "size") return 3 * (Math.max(0, Math.ceil(Math.log2(count / 1024))) + 1);
  return rungs.length;
}

export class LadderForm {
  #fields = byId("ladder-form").elements;
  #rungs;
  #devices;
  #fullCount;
  #countIsChosen = false;

  constructor({ rungs, types, defaults }, devices, limits) {
    const { device, count, type, threads, blocks, sweep } = this.#fields;
    this.#rungs = rungs;
    this.#devices = devices.filter((each) => each.usable);
    this.#fullCount = Number(defaults.count);

    device.append(...this.#devices.map(({ id, name }) => new Option(`${id}: ${name}`, id)));
    const counts = [...new Set([...COUNTS, this.#fullCount])]
      .filter((each) => each <= Number(limits.ladder_count)).sort((a, b) => a - b);
    const label = (each) => (each % 1024 ? formatCount(each) : formatShortCount(each));
    count.append(...counts.map((each) => new Option(label(each), each)));
    type.append(...types.map((name) => new Option(name, name)));
    device.value = defaults.device;
    type.value = defaults.type;
    Object.assign(threads, { max: limits.ladder_threads, value: defaults.threads });
    Object.assign(blocks, { max: limits.ladder_blocks, value: defaults.blocks });

    count.addEventListener("change", () => (this.#countIsChosen = true));
    device.addEventListener("change", () => this.#fitDevice());
    sweep.addEventListener("change", () => this.#fitSweep());
    this.#fitDevice();
    this.#fitSweep();
  }

  get device() {
    return this.#devices.find(({ id }) => id === this.#fields.device.value);
  }

  // The body of a request.
  get settings() {
    const { device, count, type, threads, blocks, sweep, pinned } = this.#fields;
    const number = (input) => (input.validity.valid && input.valueAsNumber) || undefined;
    return {
      device: device.value,
      count: count.value,
      type: type.value,
      threads: number(threads),
      blocks: number(blocks),
      sweep: sweep.value,
      pinned: Boolean(pinned.value) && this.device.kind !== "cpu",
      rungs: this.#choices.filter((box) => box.checked && !box.disabled).map((box) => +box.value),
    };
  }

  get #choices() {
    return [...byId("rung-choices").querySelectorAll("input")];
  }

  #fitDevice() {
    const { count, sweep } = this.#fields;
    const { kind } = this.device;
    if (!this.#countIsChosen)
      count.value = Math.min(this.#fullCount, kind === "emulator" ? EMULATOR_COUNT : Infinity);
    for (const option of sweep.options) option.disabled = kind === "cpu" && option.value in SWEPT;
    if (sweep.selectedOptions[0].disabled) {
      sweep.value = "none";
      this.#fitSweep();
    }
    this.#disableUnused();
  }

  #fitSweep() {
    const swept = SWEPT[this.#fields.sweep.value];
    const choice = ({ number, name }) => element("label", {},
      element("input", {
        type: swept ? "radio" : "checkbox",
        name: "rung",
        value: number,
        checked: !swept || number === swept.first,
      }), `${number} ${name}`);
    const offered = this.#rungs.filter(({ number }) => swept?.offered.includes(number) ?? true);
    byId("rung-choices").replaceChildren(...offered.map(choice));
    byId("rung-choices-title").textContent = swept ? "The GPU rung to sweep" : "The rungs to run";
    this.#disableUnused();
  }

  #disableUnused() {
    const { threads, blocks, pinned, sweep } = this.#fields;
    const onCpu = this.device.kind === "cpu";
    for (const box of this.#choices) box.disabled = onCpu && this.#rungs[box.value - 1].on_gpu;
    threads.disabled = onCpu || sweep.value === "threads";
    blocks.disabled = pinned.disabled = onCpu;
  }
}
