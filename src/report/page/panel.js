"use strict";
// The panel of answers. Text from batches only ever reaches the page through textContent.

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
    const rows = JSON.parse(byId(`evidence-${score}`).textContent).map(([facts, text]) => {
      const [batch, operator, notation, operands, digits, verdicts, mistake, source, failure, key, carries, group, differs, trust, finding, x] = facts;
      const length = digits && Math.max(...digits);
      const working = { wrong: finding, right: finding === "false_equation" && "right_after_false_equation" }[verdicts[0]];
      const [tenth, isRight, metFault] = [text[7] && Math.min(9, Math.floor(10 * text[7][0])), verdicts[0] === "right", trust !== null];
      return { x, tenth, isRight, metFault, score, batch, operator, notation, operands, digits, length, verdicts, mistake, source, failure, key, carries, group, differs, trust, working, text };
    });
    parsed.set(score, rows);
  }
  return parsed.get(score);
}

const percent = (share) => `${share > 0 && share < 0.001 ? "<0.1" : grouped(100 * share)}%`;

// A reply with each token shaded by how unsure the model was, and a line on the token that is picked.
function shaded(reply, [, wrong, tokens]) {
  const line = element("p", "caption");
  const told = ([text, share, others], at) => {
    const quoted = (token, itsShare) => `${token ? JSON.stringify(token) : "the end"} ${percent(itsShare)}`;
    const nearly = others.length ? `; it nearly wrote ${others.map((other) => quoted(...other)).join(", ")}` : "";
    return `${at === wrong ? "First wrong digit" : "Token"}: ${quoted(text, share)}${nearly}`;
  };
  const spans = tokens.map((token, at) => {
    const span = element(at === wrong ? "mark" : "span", "token", token[0]);
    span.style.setProperty("--doubt", 1 - token[1]);
    return Object.assign(span, { title: told(token, at), onclick: () => { line.textContent = span.title; } });
  });
  line.textContent = spans[wrong]?.title ?? "The darker a token, the less sure the model was. Click one for its alternatives.";
  // A server may leave out the tokens of white space at the start, or of a stop text.
  const spelled = tokens.map(([text]) => text).join("");
  const start = reply.indexOf(spelled);
  return [element("pre", "", reply.slice(0, start), ...spans, reply.slice(start + spelled.length)), line];
}

// A text with its false equation marked, unless that has been clipped out of it.
function marked(text, slip) {
  if (!slip) return element("pre", "", text);
  const [equation, exact, , occurrence] = slip;
  const parts = text.split(equation);
  if (parts.length <= occurrence + 1) return element("pre", "", text);
  const [before, after] = [parts.slice(0, occurrence + 1), parts.slice(occurrence + 1)].map((part) => part.join(equation));
  return element("pre", "", before, element("mark", "slip", equation), element("span", "exact", `exactly ${exact}`), after);
}

// A service may count the tokens of the reasoning and keep its text, or the other way round.
function folded([reasoning, tokens], slip) {
  const title = `Reasoning${tokens === null ? "" : `, ${grouped(tokens)} tokens`}`;
  if (reasoning === null) return element("p", "caption", `${title}, which the service did not show`);
  const details = element("details", "reasoning", element("summary", "caption", title), marked(reasoning, slip));
  return Object.assign(details, { open: Boolean(slip) });
}

// The number among the rules of an answer's score of the one that `view` goes by, or else that of its own.
const ruleIn = (view, answer) => Math.max(0, data.scores[answer.score].rules.indexOf(view.rule));

function card(answer, view) {
  const [rule, named] = [ruleIn(view, answer), new Set(view.scores).size > 1];
  const [id, question, result, reply, read, error, calculation, tokens, reasoning, slip, corrections] = answer.text;
  const verdict = answer.verdicts[rule];
  const note = (text) => element("p", "caption", text);
  const asked = element("button", "question", question);
  Object.assign(asked, { type: "button", title: "Show every answer to this question", onclick: () => showQuestion(answer, view.rule) });
  const item = element("article", "", element("div", "asked", asked, element("span", `verdict ${verdict}`, VERDICTS[verdict])));
  if (named) item.append(element("p", "whose", data.scores[answer.score].title));
  if (reasoning) item.append(folded(reasoning, slip?.[2] && slip));
  if (calculation) item.append(note(`Calculator: ${calculation[0]} → ${calculation[1] ?? "no result"}${calculation[2] ? `, shown as ${calculation[2]}` : ""}`));
  if (tokens) item.append(...shaded(reply, tokens));
  else if (reply) item.append(marked(reply, !slip?.[2] && slip));
  if (slip) item.append(note(`First false equation: ${slip[0]}. Its left side is ${slip[1]}.`));
  if (corrections.length) item.append(note(`The calculator put in ${corrections.map(([own, exact]) => `${exact.trim()} for ${own}`).join(", ")}.`));
  if (error) item.append(note(`Error: ${error}`));
  // Of an answer that is not right, what failed says more than where its number came from.
  const origin = answer.failure && answer.failure !== "other" ? answer.failure : answer.source;
  const kinds = [rule === 0 && answer.mistake !== "other" && data.mistakes[answer.mistake], origin].filter(Boolean).map(spaced);
  const sure = rule === 0 && tokens?.[0] != null ? [`confidence: ${percent(tokens[0])}`] : [];
  const facts = [`Correct: ${result}`, `read: ${read[rule] ?? "no number"}`, ...sure, ...kinds, `${data.batches[answer.batch]} ${id}`];
  item.append(note(facts.join(" · ")));
  return item;
}

// Each item is a list of sides, and each side a list of answers.
function list(items, view) {
  const side = (answers, at) => {
    const name = view.sides?.[at] ? [element("p", "side", view.sides[at])] : [];
    return element("div", "", ...name, ...answers.map((answer) => card(answer, view)));
  };
  const [shown, more] = [byId("answers-list"), byId("answers-more")];
  shown.replaceChildren();
  more.onclick = () => {
    const next = items.slice(shown.children.length, shown.children.length + PAGE);
    shown.append(...next.map((sides) => element("li", "", ...sides.map(side))));
    more.hidden = shown.children.length === items.length;
    more.textContent = `Show more (${grouped(items.length - shown.children.length)} left)`;
  };
  more.onclick();
}

// A view has a `subject`, a `scope`, the `scores` that it draws on, the name of its `rule`, and `parts`: lists of items by name.
function render(view) {
  const [kept, all] = ["kept", "answers"].map((count) => [...new Set(view.scores)].reduce((sum, score) => sum + data.scores[score][count], 0));
  const partial = kept < all ? ` This page holds ${grouped(kept)} of the ${grouped(all)} answers; llmcalc answers has them all.` : "";
  byId("answers-title").textContent = view.subject;
  const rules = new Set(view.scores.map((score) => data.scores[score].rules[ruleIn(view, { score })]));
  byId("answers-scope").textContent = `${view.scope} Verdicts are by the ${[...rules].join(" or the ")} rule.${partial}`;
  byId("answers").classList.toggle("pairs", Boolean(view.sides));
  const start = view.start ?? 0;
  const chips = view.parts.flatMap(([name, items], index) => {
    const input = Object.assign(document.createElement("input"), { type: "radio", name: "verdict", checked: index === start });
    input.onchange = () => {
      view.start = index;
      list(items, view);
    };
    return items.length || index === 0 || index === start ? [element("label", "", input, `${name} ${grouped(items.length)}`)] : [];
  });
  byId("answers-verdicts").replaceChildren(...chips);
  list(view.parts[start][1], view);
  byId("tip").hidden = true;
  byId("answers-back").hidden = history.state.depth < 2;
  if (!byId("answers").open) byId("answers").showModal();
  byId("answers").scrollTop = 0;
}

// Each view is a step in the browser's history, so that Back returns to the report and does not leave it.
// The steps from before a reload belong to no view.
const [views, load] = [[], Date.now()];
function visit(view) {
  const depth = byId("answers").open ? history.state.depth + 1 : 1;
  views.splice(depth - 1, Infinity, view);
  history.pushState({ depth, load }, "");
  render(view);
}

function close() {
  if (!byId("answers").open) return;
  byId("answers").close();
  history.go(-history.state.depth);
}

addEventListener("popstate", () => {
  const view = history.state?.load === load && views[history.state.depth - 1];
  if (view) render(view);
  else byId("answers").close();
});

function byVerdict(answers, view) {
  const part = (name, selects) => [name, answers.filter(selects).map((answer) => [[answer]])];
  const verdicts = Object.keys(VERDICTS).map((verdict) => part(spaced(verdict), (answer) => answer.verdicts[ruleIn(view, answer)] === verdict));
  const differ = part("stated and last differ", (answer) => ruleIn(view, answer) === 0 && answer.differs);
  return [part("all", () => true), part("copied the wrong result", (answer) => answer.trust === "copied"), differ, ...verdicts];
}

function showAnswers(answers, view) {
  visit({ ...view, parts: byVerdict(answers, view) });
}

// Opens the answers of `scores` that `selects` picks, with their verdicts by the first one's rule number `rule`.
function show(scores, rule, subject, selects) {
  const answers = scores.flatMap((score) => answersOf(score).filter(selects));
  const scope = scores.length === 1 ? `${data.scores[scores[0]].title}.` : "";
  showAnswers(scores.length > 1 ? [...Map.groupBy(answers, ({ key }) => key).values()].flat() : answers, { subject, scope, scores, rule: data.scores[scores[0]].rules[rule] });
}

function showReplies({ scores, conditions, keys, rule }, subject) {
  const wanted = keys && new Set(keys);
  show(scores, rule, subject, (answer) => (!wanted || wanted.has(answer.key)) && conditions.every(([field, value]) => String(answer[field]) === value));
}

function showQuestion({ key }, rule) {
  const answers = data.order.flatMap((score) => answersOf(score).filter((answer) => answer.key === key));
  showAnswers(answers, { subject: "One question", scope: "Every answer to it, in every setup and mode.", scores: data.order, rule });
}

// Opens the pairs of a test. Without `keys`, a pair is one question on both sides.
function showPairs({ scores, rule, ifRead, keys, sides: sideNames }, names, subject, start) {
  const counts = ({ verdicts }) => (ifRead ? ["right", "wrong"].includes(verdicts[rule]) : verdicts[rule] !== "infrastructure_error");
  const sides = scores.map((score) => Map.groupBy(answersOf(score).filter(counts), (answer) => answer.key));
  const pairs = (keys ?? [...sides[0].keys()].map((key) => [key, key])).map((pair) => pair.map((key, side) => sides[side].get(key)));
  const whole = pairs.filter(([a, b]) => a && b);
  const share = (answers) => answers.filter((answer) => answer.verdicts[rule] === "right").length / answers.length;
  const part = (name, selects) => [name, whole.filter(([a, b]) => selects(share(a), share(b)))];
  const parts = [
    part("all", () => true),
    part(names[0], (a, b) => a > b),
    part(names[1], (a, b) => a < b),
    part("both right", (a, b) => a === b && a >= 0.5),
    part("neither", (a, b) => a === b && a < 0.5),
  ];
  visit({ subject: "Pairs", scope: `${subject}.`, scores, rule: data.scores[scores[0]].rules[rule], sides: sideNames, parts, start });
}

function openAnswers(button) {
  const { field, value } = button.dataset;
  const [cell, row] = [button.closest("td"), button.closest("tr")];
  if (field === "pairs" || field === "ahead") {
    const pairing = row.querySelector("[data-field=pairs]");
    const names = [...row.cells].map((other) => other.dataset.label).filter((label) => /^(only |lost|gained)/.test(label));
    const subject = [...row.querySelectorAll(".stub")].map((stub) => stub.textContent).join(", ");
    return showPairs(JSON.parse(pairing.dataset.value), names, subject, field === "pairs" ? 0 : 1 + Number(value));
  }
  if (field === "replies") return showReplies(JSON.parse(value), `${row.cells[0].textContent}: ${cell.dataset.label}`);
  const [rest, shown] = field === "other" ? JSON.parse(value) : [];
  const selects = {
    all: () => true,
    verdict: (answer) => answer.verdicts[0] === value,
    other: (answer) => !shown.includes(String(answer[rest])),
  }[field] ?? ((answer) => String(answer[field]) === value);
  show([Number(row.dataset.score)], 0, field === "all" ? "All answers" : `Answers: ${cell.dataset.label}`, selects);
}

document.querySelectorAll("td button").forEach((button) => { button.onclick = () => openAnswers(button); });
for (const part of document.querySelectorAll(".opens")) {
  part.onclick = () => showReplies(JSON.parse(part.dataset.replies), part.ariaLabel);
  part.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    part.onclick();
  };
}
byId("answers-close").onclick = close;
byId("answers-back").onclick = () => history.back();
byId("answers").addEventListener("cancel", (event) => {
  event.preventDefault();
  close();
});
// The second click of a double click lands on the panel that the first has opened, and must do nothing there.
byId("answers").addEventListener("click", (event) => {
  if (event.detail < 2 || event.target.id === "answers-more") return;
  event.preventDefault();
  event.stopPropagation();
}, true);
byId("answers").addEventListener("mousedown", (event) => {
  if (event.detail < 2 && event.clientX < event.currentTarget.getBoundingClientRect().left) close();
});
