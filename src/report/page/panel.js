"use strict";
// Text from batches only ever reaches the page through textContent.

const PAGE = 50;
const VERDICTS = {
  right: "✓ right",
  wrong: "✗ wrong",
  unreadable: "? unreadable",
  model_error: "! model error",
  infrastructure_error: "– infrastructure error",
};

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const spaced = (name) => name.replaceAll("_", " ");
const grouped = (number) => number.toLocaleString("en", { maximumFractionDigits: 1 });

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// The answers of a score are parsed when they are first asked for, so a large page opens at once.
const parsed = new Map();
function answersOf(score) {
  if (!parsed.has(score)) {
    const rows = JSON.parse(byId(`evidence-${score}`).textContent);
    const named = rows.map(([[batch, operator, notation, operands, digits, verdicts, mistake, source, failure], text]) => (
      { batch, operator, notation, operands, digits, verdicts, mistake, source, failure, text }
    ));
    parsed.set(score, named);
  }
  return parsed.get(score);
}

function card(answer, rule) {
  const [id, question, result, reply, read, error, calculation] = answer.text;
  const verdict = answer.verdicts[rule];
  const note = (text) => element("p", "caption", text);
  const head = element("div", "asked", element("span", "question", question), element("span", `verdict ${verdict}`, VERDICTS[verdict]));
  const item = element("li", "", head);
  if (calculation) item.append(note(`Calculator: ${calculation[0]} → ${calculation[1] ?? "no result"}`));
  if (reply) item.append(element("pre", "", reply));
  if (error) item.append(note(`Error: ${error}`));
  const kinds = [rule === 0 && answer.mistake !== "other" && answer.mistake, answer.source].filter(Boolean).map(spaced);
  const facts = [`Correct: ${result}`, `read: ${read[rule] ?? "no number"}`, ...kinds, `${data.batches[answer.batch]} ${id}`];
  item.append(note(facts.join(" · ")));
  return item;
}

function list(answers, rule) {
  const [items, more] = [byId("answers-list"), byId("answers-more")];
  items.replaceChildren();
  more.onclick = () => {
    const from = items.children.length;
    items.append(...answers.slice(from, from + PAGE).map((answer) => card(answer, rule)));
    more.hidden = items.children.length === answers.length;
    more.textContent = `Show more (${grouped(answers.length - items.children.length)} left)`;
  };
  more.onclick();
}

// Opens the answers of `score` that `selects` picks, with their verdicts by its rule number `rule`.
function show(score, rule, subject, selects) {
  const { title, rules, answers: all, kept } = data.scores[score];
  const answers = answersOf(score).filter(selects);
  const partial = kept < all ? ` This page holds ${grouped(kept)} of the ${grouped(all)} answers; the batches have them all.` : "";
  byId("answers-title").textContent = subject;
  byId("answers-scope").textContent = `${title}, by the ${rules[rule]} rule.${partial}`;
  const parts = Object.keys(VERDICTS).map((verdict) => [spaced(verdict), answers.filter((answer) => answer.verdicts[rule] === verdict)]);
  const chips = [["all", answers], ...parts.filter(([, part]) => part.length)].map(([name, part], index) => {
    const input = Object.assign(document.createElement("input"), { type: "radio", name: "verdict", checked: index === 0 });
    input.onchange = () => list(part, rule);
    return element("label", "", input, `${name} ${grouped(part.length)}`);
  });
  byId("answers-verdicts").replaceChildren(...chips);
  list(answers, rule);
  byId("tip").hidden = true;
  byId("answers").showModal();
  byId("answers").scrollTop = 0;
}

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
    open: () => show(panel.score, data.scores[panel.score].rules.indexOf(map.rule), subject, selects),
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

function linkToAnswers(button) {
  const { field, value } = button.dataset;
  const cell = button.closest("td");
  const read = {
    all: () => "",
    verdict: (answer) => answer.verdicts[0],
    length: (answer) => answer.digits && String(Math.max(...answer.digits)),
  }[field] ?? ((answer) => answer[field]);
  const heading = cell.closest("table").tHead.rows[0].cells[cell.cellIndex].textContent;
  const subject = field === "all" ? "All answers" : `Answers: ${heading}`;
  button.onclick = () => show(Number(cell.parentNode.dataset.score), 0, subject, (answer) => read(answer) === value);
}

document.querySelectorAll(".tile").forEach(enliven);
document.querySelectorAll("td button").forEach(linkToAnswers);
for (const input of document.querySelectorAll(".figure input")) {
  const versions = input.closest(".figure").querySelectorAll(".version");
  input.onchange = () => versions.forEach((version, index) => { version.hidden = index !== Number(input.value); });
}
byId("answers").addEventListener("pointerdown", (event) => {
  if (event.clientX < event.currentTarget.getBoundingClientRect().left) event.currentTarget.close();
});
byId("theme").onclick = () => {
  const root = document.documentElement;
  const current = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = current === "dark" ? "light" : "dark";
};
