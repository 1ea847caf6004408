async function unpackTrace(index) {
  const packed = atob(byId("traces").children[index].textContent);
  const bytes = Uint8Array.from(packed, (character) => character.charCodeAt(0));
  const reader = new Blob([bytes])
    .stream()
    .pipeThrough(new DecompressionStream("gzip"))
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let json = "";
  for (let part; !(part = await reader.read()).done; ) json += part.value;
  const parts = Object.entries(JSON.parse(json));
  return Object.fromEntries(parts.map(([name, columns]) => [name, toRows(columns)]));
}

function toRows(columns) {
  const named = Object.entries(columns);
  const row = (_, n) => Object.fromEntries(named.map(([name, values]) => [name, values[n]]));
  return named[0]?.[1].map(row) ?? [];
}

function storyView(question, trace) {
  const step = (title, ...content) => make("section", "step", make("h3", "", title), content);
  const hasForks = trace.forks.length > 0;
  return [
    verdictView(question, trace),
    step(data.isPpcv ? "The question and its paraphrases" : "The question", wordingsView(question, trace)),
    trace.response.length > 0 &&
      step(hasForks ? "The path, and where it is most fragile" : "The path", pathView(trace)),
    trace.branches.length > 0 && step("Each branch under each wording", gridView(trace)),
    trace.methods.length > (data.isPpcv ? 2 : 1) && step("Every method's answer", methodsView(trace)),
  ];
}

function verdictView(question, trace) {
  const [details = {}] = trace.question;
  const fact = (name, ...value) => make("div", "", make("dt", "", name), make("dd", "", value));
  const facts = make(
    "dl",
    "",
    data.isPpcv && fact("Initial answer", answerText(question.initial_answer)),
    fact(data.isPpcv ? "Final answer" : "Answer", answerText(question.final_answer)),
    question.gold !== null && fact("Gold", inert(question.gold)),
    data.isPpcv && fact("Consistency", consistencyText(question)),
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
      resultBadges(question),
      details.error ? inert(details.error) : data.isPpcv && explain(question, trace),
      details.is_excluded
        ? ` It is left out of scoring${correction}`
        : isCorrected ? ` The file's gold, ${inert(details.file_gold)}, was corrected${correction}` : null,
    ),
  );
}

function explain(question, trace) {
  const winner = trace.branches.find((branch) => branch.is_winner);
  if (question.outcome === "undecided") {
    const command = make("code", "", `ppcv rerun ${data.runId} --stage candidates`);
    return make("span", "", data.outcomes.undecided, " Roll them out with ", command, ".");
  }
  if (!winner) return data.outcomes[question.outcome];
  const level = trace.branches.filter(
    (rival) => rival !== winner && rival.answer !== null && rival.consistency === winner.consistency,
  );
  let tie = "";
  if (level.some((rival) => rival.weighted_consistency === winner.weighted_consistency)) {
    tie = " It is the first of the branches that tie.";
  } else if (level.length) {
    tie = " Another branch has as many, but these are less like the original and weigh more.";
  }
  const count = `${winner.is_bound ? "at least " : ""}${winner.consistency} of ${question.paraphrases}`;
  return make("span", "", "The branch that starts with ", tokenChip(winner.token), ` wins: ${count} paraphrases agree with its answer.`, tie);
}

function wordingsView(question, trace) {
  const [details = {}] = trace.question;
  const wording = (name, ...content) => [make("dt", "", name), make("dd", "", content)];
  const note = (text) => make("small", "", ` ${inert(text)}`);
  const choices = (details.choices ?? []).map((choice, n) => inert(`\n(${details.labels[n]}) ${choice}`));
  const usable = trace.paraphrases.filter((row) => row.variant !== null);
  const rejected = trace.paraphrases.filter((row) => row.variant === null);
  const columns = Object.entries(JSON.parse(details.extra ?? "{}"));
  const folded = (title, rows) =>
    rows.length > 0 && make("details", "", make("summary", "", title), make("dl", "wordings", rows));
  return [
    make(
      "dl",
      "wordings",
      wording("Original", make("b", "", inert(question.question)), choices),
      usable.map((row) => wording(`P${row.variant}`, inert(row.text), note(`similarity ${decimal(row.similarity)}${row.flag ? ` · flagged: ${row.flag}` : ""}`))),
    ),
    folded(`Rejected paraphrases: ${rejected.length}`, rejected.map((row) => wording("Rejected", inert(row.text), note(row.rejection)))),
    folded(
      "The file's other columns",
      columns.map(([name, value]) => wording(inert(name), inert(typeof value === "string" ? value : JSON.stringify(value)))),
    ),
  ];
}

function methodsView(trace) {
  const rows = trace.methods.map((row) =>
    make(
      "tr",
      "",
      make("th", "", data.methods[row.method]?.[0] ?? row.method),
      make("td", "", answerText(row.answer)),
      make("td", "", verdictBadge(row.verdict)),
      make("td", "note", `${row.generated_tokens.toLocaleString("en")} tokens`),
    ),
  );
  return make("div", "scroll", make("table", "answers", make("tbody", "", rows)));
}
