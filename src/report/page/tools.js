// Saving a figure, copying a table, and the theme.

function download(address, name) {
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
}

async function saveFigure(button) {
  const figure = button.closest(".figure");
  const svg = figure.querySelector(".version:not([hidden]) svg").cloneNode(true);
  svg.querySelectorAll(".cursor, .opens").forEach((mark) => mark.remove());
  const address = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
  if (button.dataset.save === "svg") return download(address, `${figure.id}.svg`);
  const image = Object.assign(new Image(), { src: address });
  await image.decode();
  // Browsers draw nothing on a canvas with a longer side.
  const scale = Math.min(2, 16384 / image.height);
  const canvas = Object.assign(document.createElement("canvas"), { width: scale * image.width, height: scale * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  download(canvas.toDataURL(), `${figure.id}.png`);
}

// As tab-separated text, in which no cell is a formula to a spreadsheet.
async function copyTable(button) {
  const text = (cell) => cell.textContent.trim().replace(/\s+/g, " ").replace(/^\+(?=[\d.]+( \(|$))/, "").replace(/^[=+\-@"]/, "'$&");
  const rows = [...button.closest("section").querySelector("table").rows];
  const copied = navigator.clipboard?.writeText(rows.map((row) => [...row.cells].map(text).join("\t")).join("\n"));
  button.textContent = await (copied ?? Promise.reject()).then(() => "Copied", () => "Cannot copy here");
  setTimeout(() => { button.textContent = "Copy table"; }, 1500);
}

document.querySelectorAll("[data-save]").forEach((button) => { button.onclick = () => saveFigure(button); });
document.querySelectorAll("[data-copy]").forEach((button) => { button.onclick = () => copyTable(button); });
byId("theme").onclick = () => {
  const root = document.documentElement;
  const current = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = current === "dark" ? "light" : "dark";
};

// A table is stacked only while it does not fit. Printed, it has about 700 pixels, in smaller type.
function fitTables() {
  const tables = [...document.querySelectorAll(innerWidth > 700 ? "table" : ".table table")];
  document.querySelectorAll(".stacked").forEach((table) => table.classList.remove("stacked"));
  tables.filter((table) => table.offsetWidth > table.parentNode.clientWidth).forEach((table) => table.classList.add("stacked"));
}
fitTables();
new ResizeObserver(([{ contentRect }]) => {
  if (contentRect.width !== fitTables.width) requestAnimationFrame(fitTables);
  fitTables.width = contentRect.width;
}).observe(document.querySelector("main"));
addEventListener("beforeprint", () => {
  document.querySelectorAll("table").forEach((table) => table.classList.toggle("stacked", table.rows[0].cells.length > 11));
});
addEventListener("afterprint", fitTables);
