// Control characters are invisible, and some reorder the text that follows them.
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const FORMULA = new RegExp(data.formulaPattern, "g");
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;
// MathML by source, for the texts that have been unpacked so far.
const formulas = new Map();

const learnFormulas = (found) => Object.entries(found).forEach((each) => formulas.set(...each));
const inert = (text) =>
  text.replace(CONTROL, (found) => "\\u" + found.charCodeAt(0).toString(16).padStart(4, "0"));

// Each line takes the direction of its first letter, unless that is a Latin name that opens a
// right-to-left text.
function directed(text, ...children) {
  const words = text.replace(FORMULA, "").match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  const isRightToLeft = 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length > words.length;
  const element = make("bdi", isRightToLeft && RIGHT_TO_LEFT.test(words[0]) ? "lines" : "", children);
  element.dir = isRightToLeft ? "rtl" : "ltr";
  return element;
}

// A text as people read it. `marks` are stretches of it, { start, end, kind }, that may overlap.
function prose(text, marks = []) {
  const found = formulas.has(text) ? [{ 0: text, index: 0 }] : [...text.matchAll(FORMULA)];
  const edges = marks.flatMap(({ start, end }) => [start, end]);
  // A formula in which a mark begins or ends stays as it was written.
  const drawn = found
    .map(({ 0: source, index }) => ({ source, start: index, end: index + source.length }))
    .filter(({ source, start, end }) => formulas.has(source) && !edges.some((at) => start < at && at < end));
  const cuts = [...new Set([0, text.length, ...edges, ...drawn.flatMap(({ start, end }) => [start, end])])];
  cuts.sort((one, other) => one - other);
  const pieces = cuts.slice(1).map((end, n) => {
    const start = cuts[n];
    const piece = text.slice(start, end);
    const kinds = marks.filter((mark) => mark.start <= start && end <= mark.end).map((mark) => mark.kind);
    const isFormula = drawn.some((formula) => formula.start === start);
    const content = isFormula ? formulaView(piece, formulas.get(piece)) : inert(piece);
    if (!kinds.length) return content;
    return make("span", kinds.join(" ") + (piece.trim() || !piece.includes("\n") ? "" : " break"), content);
  });
  return directed(text, pieces);
}

const stretch = (start, text, kind) => ({ start, end: start + text.length, kind });
// A gold's aliases are joined by "or".
function answerText(answer) {
  if (answer === null) return make("i", "none", "none");
  return answer.split(data.anyOf).map((alias, n) => [n > 0 && make("i", "none", " or "), prose(alias)]);
}

// The tokens of a split character are empty, but for its last; one by itself reads as U+FFFD.
function tokenChip(token, character = "") {
  if (token === "" || token.includes("\ufffd")) {
    return make("code", "chip partial", "part of ", character ? prose(character.trim()) : "a character");
  }
  const shown = inert(token).replaceAll("\n", "↵").replaceAll("\t", "⇥").replaceAll(" ", "␣");
  return make("code", "chip", shown);
}

for (const element of document.querySelectorAll("[data-formulas]")) {
  learnFormulas(JSON.parse(element.dataset.formulas));
  element.replaceChildren(prose(element.textContent));
}
