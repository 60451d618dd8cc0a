// The search of questions and answers.

const SIGNS = [
  [/[×·⋅∗]|\\times|\\cdot|\b(times|multiplied by)\b|(?<=[\d)]\s*)x(?=\s*[\d(])/g, "*"],
  [/÷|\\div|\bdivided by\b/g, "/"],
  [/[−–]|\bminus\b/g, "-"],
  [/\bplus\b/g, "+"],
  [/(?<=\d),(?=\d{3}\b)/g, ""],
  [/\s*([-+*/^()=?])\s*/g, "$1"],
  [/\s+/g, " "],
];

// A text with one spelling for each sign, and no spaces around signs.
const plain = (text) => SIGNS.reduce((text, [sign, spelled]) => text.replace(sign, spelled), text.normalize("NFKC").toLowerCase()).trim();

// Whether `text` has `part`, and not as a part of longer numbers.
function hasWhole(text, part) {
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) {
    const startsInside = /^\d/.test(part) && /\d\.?$/.test(text.slice(Math.max(0, at - 2), at));
    const endsInside = /\d$/.test(part) && /^\.?\d/.test(text.slice(at + part.length, at + part.length + 2));
    if (!startsInside && !endsInside) return true;
  }
  return false;
}

// How well an answer matches, where less is better, or null.
function distance({ score, text: [id, question, , reply, , error, calculation] }, typed) {
  const asked = plain(question);
  if (hasWhole(asked, typed)) return asked.length;
  const words = typed.split(" ");
  const all = [asked, ...[data.scores[score].title, id, reply, error, calculation?.[0]].map((text) => plain(text ?? ""))].join("\n");
  return words.every((word) => (/\d/.test(word) && !/[a-z]/.test(word) ? hasWhole(all, word) : all.includes(word))) ? Number.MAX_SAFE_INTEGER : null;
}

byId("search").onsubmit = (event) => {
  event.preventDefault();
  const typed = event.target.elements.text.value.trim();
  const wanted = plain(typed);
  if (!wanted) return;
  const found = data.order.flatMap(answersOf).map((answer) => [distance(answer, wanted), answer]).filter(([far]) => far !== null);
  const scope = "In questions first, and then in replies, expressions, errors and the models' names.";
  showAnswers(found.sort(([a], [b]) => a - b).map(([, answer]) => answer), { subject: `Search: ${typed}`, scope, scores: data.order });
};
