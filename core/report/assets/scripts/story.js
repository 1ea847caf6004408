// The summary at the top has no room for a longer answer or gold.
const isLong = (text) => text?.length > 80;

// One question: the result, what changed since the baseline, and how each method reached its answer.
function storyView(question, trace) {
  const step = (title, ...content) => make("section", "step", make("h3", "", title), content);
  const hasParaphrases = trace.paraphrases.length > 0;
  const ballots = [...Map.groupBy(trace.ballots, (row) => row.method)].map(([name, rows]) => ({
    isMain: name === mainMethod.method,
    view: step(ballotsTitle(methodOf(name), rows), ballotsView(question, rows)),
  }));
  // Two methods that chose the same responses have one story to tell.
  const flips = [...Map.groupBy(trace.flips, (row) => `${row.base_text}\0${row.new_text}`).values()];
  const isPathShown = !isProbed(trace) && !trace.forks.length && trace.flips.some((row) => row.is_plain);
  const { judgement } = trace.methods.find((row) => row.is_main);
  return [
    verdictView(question, trace),
    step(hasParaphrases ? "The question and its paraphrases" : "The question", wordingsView(question, trace)),
    flips.map(([flip]) => step(flipTitle(flip), flipView(question, flip, trace.explanations))),
    ballots.filter((each) => each.isMain).map((each) => each.view),
    trace.response.length > 0 && !isPathShown && step(pathTitle(trace), pathView(question, trace)),
    trace.rollouts.length > 0 && step("Each branch under each wording", gridView(trace)),
    ballots.filter((each) => !each.isMain).map((each) => each.view),
    (isLong(question.gold) || question.kind === "judged") && step("What it is graded by", standardView(question)),
    judgement && step("What the grader said", make("div", "text", prose(judgement))),
    trace.methods.length > 2 && step("Every method's answer", methodsView(question, trace)),
  ];
}

function pathTitle(trace) {
  if (trace.forks.length) return "The plain response, and where it is most fragile";
  if (mainMethod.is_plain) return "The response";
  return mainMethod.has_grid ? "The path" : "Plain decoding, for comparison";
}

function ballotsTitle(method, rows) {
  if (rows[0].is_option) return `${method.title}: the options`;
  return `${method.title}: ${rows.some((row) => row.share !== null) ? "the vote" : "its responses"}`;
}

function standardView(question) {
  const rows = [
    question.gold !== null && wording("Gold", optionText(question.gold, question)),
    question.kind === "judged" && data.rubric && wording("Rubric", prose(data.rubric)),
  ];
  return make("dl", "wordings standard", rows);
}

const flipTitle = (flip) => `Beside the baseline${data.methods.length > 1 ? `: ${methodOf(flip.method)?.title ?? flip.method}` : ""}`;

function verdictView(question, trace) {
  const [details] = trace.question;
  const fact = (name, ...value) => make("div", "", make("dt", "", name), make("dd", "", value));
  const answer = (name, text) => !isLong(text) && fact(name, question.kind === "tool" ? optionText(text, question) : answerText(text));
  const result = question.results[mainMethod.method];
  const flip = trace.flips.find((row) => row.method === mainMethod.method);
  const facts = make(
    "dl",
    "",
    flip && answer("Baseline", flip.base_answer),
    !mainMethod.is_plain && plainResult(question) !== undefined && answer("Plain decoding", plainResult(question).answer),
    answer(mainMethod.is_plain ? "Answer" : mainMethod.title, result.answer),
    question.gold !== null && answer("Gold", question.gold),
    telling(result.scores).map(({ name, value }) => fact(inert(name), decimal(value))),
    question.confidence !== null && fact(data.support, supportText(question)),
  );
  const correction = details.correction ? `: ${inert(details.correction)}` : ".";
  const isCorrected = details.file_gold && details.file_gold !== question.gold;
  return make(
    "div",
    "verdict",
    facts,
    make(
      "p",
      "",
      resultBadges(result, question.outcome),
      details.error ? inert(details.error) : explain(question, trace),
      details.is_excluded
        ? ` It is left out of scoring${correction}`
        : isCorrected ? ` The file's gold, ${inert(details.file_gold)}, was corrected${correction}` : null,
    ),
  );
}

function explain(question, trace) {
  if (data.scorer && question.results[mainMethod.method].verdict === "wrong") return `The scorer ${inert(data.scorer)} did not accept this response.`;
  if (question.outcome === "undecided") {
    const command = make("code", "", `ppcv rerun ${data.runId} --stage candidates`);
    return make("span", "", data.outcomes.undecided, " Roll them out with ", command, ".");
  }
  const winner = mainMethod.has_grid && trace.branches.find((branch) => branch.is_winner);
  if (!winner) return mainMethod.is_plain || question.outcome === "plain" ? null : data.outcomes[question.outcome];
  const count = `${winner.is_bound ? "at least " : ""}${winner.consistency} of ${question.paraphrases}`;
  const reason = ` wins: ${count} paraphrases agree with its answer. ${winner.reason}`;
  return make("span", "", "The branch that starts with ", branchChip(trace, winner), reason);
}

function methodsView(question, trace) {
  const rows = data.methods.map(({ method, title }) => {
    const row = trace.methods.find((each) => each.method === method);
    return make(
      "tr",
      "",
      make("th", "", title),
      make("td", "", optionText(row.answer, question)),
      make("td", "", verdictBadge(row.verdict)),
      make("td", "note", row.tokens === null ? "–" : whole(row.tokens)),
    );
  });
  return make("div", "scroll", makeTable("answers", ["Method", "Answer", "", "Tokens, sent and generated"], rows));
}
