// The cells of heatmaps, by mouse and by keyboard.

// What the cell at `column` and `row` of a tile stands for.
function cellOf(tile, column, row) {
  const map = data.heatmaps[tile.heatmap];
  const panel = map.panels[tile.panel];
  const [across, down] = [tile.columns.first + column, tile.rows.first + tile.rows.step * row];
  const [x, y] = tile.view === "tables" ? [null, across + down] : [across, down];
  const name = tile.view === "digits" ? `${x}-digit ${tile.sign} ${y}-digit` : `${x ?? "x"} ${tile.sign} ${y}`;
  const cell = tile.view !== "full" && panel.cells.find((cell) => cell.x === x && cell.y === y);
  const mark = tile.view === "full" && { 1: "right", 0: "not right", "~": "repeats disagree" }[panel.grid[row][column]];
  const subject = panel.notation ? `${name}, in ${panel.notation}` : name;
  const selects = (answer) => {
    const place = tile.view === "digits" ? answer.digits : answer.operands;
    const inPanel = answer.operator === panel.operator && answer.notation === panel.notation;
    return inPanel && place !== null && place[1] === y && (x === null || place[0] === x);
  };
  return {
    text: `${subject}: ${cell ? `${grouped(cell.right)} of ${grouped(cell.questions)} right` : mark || "no answer to score"}`,
    open: () => show([panel.score], data.scores[panel.score].rules.indexOf(map.rule), subject, selects),
  };
}

const cursor = ["cursor halo", "cursor"].map((className) => {
  const rectangle = document.createElementNS("http://www.w3.org/2000/svg", "rect");
  for (const [name, value] of [["class", className], ["width", 1], ["height", 1]]) rectangle.setAttribute(name, value);
  return rectangle;
});

function enliven(group) {
  const tile = JSON.parse(group.dataset.tile);
  const tip = byId("tip");
  let [column, row] = [0, 0];
  const within = (index, axis) => Math.max(0, Math.min(axis.count - 1, Math.floor(index)));
  const moveTo = (across, down) => {
    [column, row] = [within(across, tile.columns), within(down, tile.rows)];
    for (const rectangle of cursor) {
      rectangle.setAttribute("x", column);
      rectangle.setAttribute("y", row);
      if (rectangle.parentNode !== group) group.append(rectangle);
    }
    tip.hidden = false;
    tip.textContent = cellOf(tile, column, row).text;
    const corner = new DOMPoint(column + 0.5, row + 1).matrixTransform(group.getScreenCTM());
    tip.style.left = `${Math.max(4, Math.min(corner.x - tip.offsetWidth / 2, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(corner.y + 18, innerHeight - tip.offsetHeight - 4)}px`;
  };
  const point = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(group.getScreenCTM().inverse());
    moveTo(at.x, at.y);
  };
  const leave = () => {
    tip.hidden = true;
    cursor.forEach((rectangle) => rectangle.remove());
  };
  const open = () => cellOf(tile, column, row).open();
  const keys = {
    ArrowLeft: () => moveTo(column - 1, row),
    ArrowRight: () => moveTo(column + 1, row),
    ArrowUp: () => moveTo(column, row - 1),
    ArrowDown: () => moveTo(column, row + 1),
    Home: () => moveTo(0, 0),
    End: () => moveTo(Infinity, Infinity),
    Escape: leave,
    Enter: open,
    " ": open,
  };
  group.addEventListener("pointermove", point);
  group.addEventListener("pointerleave", leave);
  group.addEventListener("blur", leave);
  group.addEventListener("focus", () => group.matches(":focus-visible") && moveTo(column, row));
  // A click's coordinates are whole pixels, which is too coarse for the full map.
  group.addEventListener("pointerdown", point);
  group.addEventListener("click", open);
  group.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  });
}

document.querySelectorAll(".tile").forEach(enliven);
for (const input of document.querySelectorAll(".figure input")) {
  const versions = input.closest(".figure").querySelectorAll(".version");
  input.onchange = () => versions.forEach((version, index) => { version.hidden = index !== Number(input.value); });
}
