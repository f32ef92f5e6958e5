// Your data: takes a file, sends it with the chosen options, and shows what comes back.
import { Activity } from "./activity.js";
import { uploadFile } from "./api.js";
import { byId } from "./dom.js";
import { formatBytes, formatName, formatSeconds, plural } from "./format.js";
import { StatisticsView } from "./statistics.js";

// The browser would report an unreadable file as a failure of the network.
async function checkFile(file, limit) {
  const name = formatName(file.name);
  if (BigInt(file.size) > BigInt(limit))
    throw new Error(`${name} has ${plural(file.size, "byte")}, and this server takes at most ` +
      `${plural(limit, "byte")}. Use warpfold stats, or serve with a larger --max-bytes.`);
  try {
    await (file.size ? file.slice(0, 1) : file).arrayBuffer();
  } catch {
    throw new Error(`${name} can't be read: it is a folder, or it has changed or moved since ` +
      "you chose it. Choose the file again.");
  }
}

function pointAtOptions(names = []) {
  for (const field of byId("data-form").elements)
    field.classList.toggle("mentioned", names.includes(field.name));
  if (byId("data-options").querySelector(".mentioned")) byId("data-options").open = true;
}

// Offers a table's columns to group by. Each is sent as its number, since names can repeat, unless
// that number is some column's name.
function offerColumns(names) {
  const { by } = byId("data-form").elements;
  const chosen = by.value;
  const taken = new Set(names);
  by.replaceChildren(by.options[0], ...names.map((name, index) =>
    new Option(formatName(name), taken.has(`${index + 1}`) ? name : index + 1)));
  by.value = chosen;
  if (by.selectedIndex < 0) by.value = "";
  byId("grouping").hidden = !names.length;
}

// A new file has other columns.
function forgetGrouping() {
  for (const field of byId("grouping").querySelectorAll("[name]")) field.value = "";
  offerColumns([]);
}

function chosenOptions(form) {
  const { period = "", ...options } =
    Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  if (options.by) options.by += period;
  return options;
}

// Result types go widest first, after the choice of the default.
function offerTypes(fields, { element_types, result_types }) {
  const options = (names) => names.map((name) => new Option(name, name));
  fields.dtype.append(...options(element_types));
  fields.as.options[0].after(...options(result_types).reverse());
}

// The whole window takes the drop, since a near miss would make the browser leave the page.
function acceptDrops(onFiles) {
  const listen = (type, isOver) => addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("over", isOver);
    if (type !== "drop") return;
    byId("data").scrollIntoView();
    onFiles([...event.dataTransfer.files]);
  });
  listen("dragover", true);
  listen("dragleave", false);
  listen("drop", false);
}

export function startData(limits) {
  const form = byId("data-form");
  const activity = new Activity("data");
  const view = new StatisticsView(limits.statistics);
  let files = [];

  async function read(signal) {
    const [file] = files;
    const name = formatName(file.name);
    const options = chosenOptions(form);
    const onProgress = (sent) => sent < file.size ?
      activity.report(`Reading ${name}…`, sent / file.size,
        `${formatBytes(sent)} of ${formatBytes(file.size)}`) :
      activity.report(`Finishing ${name}…`);
    view.hide();
    pointAtOptions();
    if (files.length > 1) throw new Error("Drop one file at a time.");
    onProgress(0);
    await checkFile(file, limits.upload_bytes);
    const answer = await uploadFile(file, options, onProgress, signal).catch((error) => {
      pointAtOptions(error.options);
      throw error;
    });
    if (!answer) return "Cancelled.";
    offerColumns(answer.columns);
    view.show(answer, file.name);
    return `Read ${formatBytes(answer.bytes)} in ${formatSeconds(answer.seconds)}.`;
  }

  function start() {
    if (!files.length) return;
    byId("data-actions").hidden = false;
    if (!form.checkValidity()) byId("data-options").open = true;
    if (form.reportValidity()) activity.start(read);
  }

  function take(chosen) {
    if (!chosen.length) return;
    files = chosen;
    forgetGrouping();
    start();
  }

  offerTypes(form.elements, limits);
  acceptDrops(take);
  byId("file").addEventListener("change", ({ target }) => {
    take([...target.files]);
    target.value = ""; // so that choosing the same file again is a change
  });
  // Another column is unlikely to hold dates too.
  form.elements.by.addEventListener("change", () => (form.elements.period.value = ""));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    start();
  });
  byId("upload-limit").textContent = `, up to ${formatBytes(limits.upload_bytes)}`;
  byId("file").disabled = false;
}
