const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// The only way in which anything enters the page. Strings become text nodes, never markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) element.append(child);
  }
  return element;
}

// Control characters are invisible, and some reorder the text that follows them.
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const inert = (text) =>
  text.replace(CONTROL, (found) => "\\u" + found.charCodeAt(0).toString(16).padStart(4, "0"));

const showBreaks = (token) => inert(token).replaceAll("\n", "↵").replaceAll("\t", "⇥");
const tokenChip = (token) => make("code", "chip", showBreaks(token).replaceAll(" ", "␣") || "∅");
const answerText = (answer) => (answer === null ? make("i", "none", "none") : inert(answer));
const decimal = (number) => (number === null ? "unknown" : number.toFixed(2));
const variantName = (variant) => (variant ? `Paraphrase ${variant}` : "Original");
const badge = (kind, text = kind) => make("span", `badge ${kind}`, text.replace("_", " "));

const VERDICTS = { unparsed: "no answer", truncated: "cut off", error: "failed" };
const verdictBadge = (verdict) => verdict && badge(verdict, VERDICTS[verdict] ?? verdict);

function resultBadges(question) {
  const { change, verdict, outcome } = question;
  const isImplied = !data.isPpcv || outcome === "error" || outcome === "no_answer";
  return [change && badge(change), !change && verdictBadge(verdict), !isImplied && badge(outcome)];
}

function answerChange({ initial_answer: initial, final_answer: final }) {
  const old = initial !== final && [make("span", "old", answerText(initial)), " → "];
  return [old, make("b", "", answerText(final))];
}

function consistencyText({ consistency, paraphrases, is_bound }) {
  if (consistency === null || !paraphrases) return "–";
  return `${is_bound ? "≥ " : ""}${consistency} of ${paraphrases}`;
}
