const ENDINGS = { length: "cut off", refusal: "refused" };
// The verdict or the method says these already.
const IMPLIED_OUTCOMES = ["error", "no_answer", "plain", "voted"];

const methodOf = (name) => data.methods.find((method) => method.method === name);
const mainMethod = data.methods.find((method) => method.is_main);
const variantName = (variant) => (variant ? `Paraphrase ${variant}` : "Original");
const verdictBadge = (verdict) => verdict && badge(verdict, data.misses[verdict] ?? verdict);
const endingBadge = (reason) => reason in ENDINGS && badge("truncated", ENDINGS[reason]);

function resultBadges({ flip, effect, verdict, outcome }) {
  return [
    flip && badge(flip),
    effect && badge(effect),
    !effect && flip !== "fixed" && !(flip === "broken" && verdict === "wrong") && verdictBadge(verdict),
    outcome && !IMPLIED_OUTCOMES.includes(outcome) && badge(outcome),
  ];
}

// An option's label is shown with its text.
function optionText(answer, { labels, choices }) {
  const option = choices?.[labels.indexOf(answer)];
  return option ? [`(${inert(answer)}) `, prose(option)] : answerText(answer);
}

function supportText({ consistency, paraphrases, is_bound, confidence }) {
  if (consistency !== null && paraphrases) return `${is_bound ? "≥ " : ""}${consistency} of ${paraphrases}`;
  return confidence === null ? "–" : percent(confidence);
}
