// A card for each device.
import { byId, classed, element } from "./dom.js";
import { formatBytes, formatCount } from "./format.js";

const KINDS = { cpu: "CPU", cuda: "GPU", emulator: "Emulator" };

// The server gives 0 or an empty string for what it doesn't know.
function properties(device) {
  const known = (value, format) => Number(value) > 0 && format(value);
  const capability = (major) => `${major}.${device.compute_minor}`;
  return [
    [device.kind === "cpu" ? "Threads" : "Cores", known(device.cores, formatCount)],
    ["Multiprocessors", known(device.multiprocessors, formatCount)],
    ["Memory", known(device.memory_bytes, formatBytes)],
    ["Capability", known(device.compute_major, capability)],
    ["Vectors", device.vectors],
  ].filter(([, value]) => value);
}

function card(device) {
  const entry = ([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value));
  return classed("li", device.usable ? "panel card" : "panel card unusable",
    classed("p", "eyebrow", KINDS[device.kind], element("code", {}, device.id),
      classed("span", "state", device.usable ? "Ready" : "Unavailable")),
    element("h3", {}, device.name),
    device.usable ? element("dl", {}, ...properties(device).map(entry)) :
      classed("p", "quiet", device.problem));
}

export function showDevices(devices) {
  byId("device-cards").replaceChildren(...devices.map(card));
}
