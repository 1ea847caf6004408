const ENDINGS = { length: "cut off", refusal: "refused" };
// The verdict or the method says these already.
const IMPLIED_OUTCOMES = ["error", "no_answer", "plain", "voted"];

const methodOf = (name) => data.methods.find((method) => method.method === name);
const mainMethod = data.methods.find((method) => method.is_main);
// Undefined if plain decoding was switched off.
const plainResult = (question) => question.results[data.methods.find((method) => method.is_plain)?.method];
const variantName = (variant) => (variant ? `Paraphrase ${variant}` : "Original");
const verdictBadge = (verdict) => verdict && badge(verdict, data.misses[verdict] ?? verdict);
const endingBadge = (reason) => reason in ENDINGS && badge("truncated", ENDINGS[reason]);

function resultBadges({ flip, effect, verdict }, outcome) {
  return [
    flip && badge(flip),
    effect && badge(effect),
    !effect && flip !== "fixed" && !(flip === "broken" && verdict === "wrong") && verdictBadge(verdict),
    outcome && !IMPLIED_OUTCOMES.includes(outcome) && badge(outcome),
  ];
}

// The labels that an answer or a gold names: one, several together, or any of several.
const labelsIn = (answer, labels) =>
  (answer ?? "").split(data.anyOf).flatMap((alias) => (labels.includes(alias) ? [alias] : alias.split(data.allOf)));

// An answer or a gold as people read it: an option with its text, and a tool call as a call.
function optionText(answer, { labels, choices, kind }) {
  if (kind === "tool" && answer !== null) return callsText(answer);
  const option = choices?.[labels.indexOf(answer)];
  return option ? [`(${inert(answer)}) `, prose(option)] : answerText(answer);
}

// The scores that say more than the badge for right or wrong does.
const telling = (scores) => scores.filter(({ name, value }) => name !== "correct" || value % 1);

function supportText({ consistency, paraphrases, is_bound, confidence }) {
  if (consistency !== null && paraphrases) return `${is_bound ? "≥ " : ""}${consistency} of ${paraphrases}`;
  return confidence === null ? "–" : percent(confidence);
}
