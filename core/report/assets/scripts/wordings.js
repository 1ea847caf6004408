const LONG_PASSAGE = 700;

const wording = (name, ...content) => [make("dt", "", name), make("dd", "", content)];
const aside = (text) => make("small", "", inert(text));
const folded = (title, ...content) => make("details", "", make("summary", "", title), content);
const foldedWordings = (title, rows) => rows.length > 0 && folded(title, make("dl", "wordings", rows));
const turnViews = (json) =>
  JSON.parse(json ?? "[]").map(({ role, content }) => wording(make("span", "role", inert(role)), prose(content)));

function wordingsView(question, trace) {
  const [details] = trace.question;
  const usable = trace.paraphrases.filter((row) => row.variant !== null);
  const rejected = trace.paraphrases.filter((row) => row.variant === null);
  const options = (question.choices ?? []).map((choice, n) =>
    make("li", labelsIn(question.gold, question.labels).includes(question.labels[n]) ? "is-gold" : "", `(${inert(question.labels[n])}) `, prose(choice)),
  );
  const columns = Object.entries(JSON.parse(details.extra ?? "{}")).map(([name, value]) =>
    wording(inert(name), prose(typeof value === "string" ? value : JSON.stringify(value))),
  );
  const name = usable.length ? "Original" : details.earlier_turns ? "User" : "Question";
  return [
    foldedWordings("The examples before it", turnViews(details.example_turns)),
    make(
      "dl",
      "wordings",
      contextView(details),
      wording(name, make("b", "", prose(question.question)), options.length > 0 && make("ul", "options", options)),
      details.answer_unit && wording("Unit", prose(details.answer_unit)),
      usable.map((row) => wording(`P${row.variant}`, prose(row.text), " ", aside(paraphraseNote(row)))),
    ),
    foldedWordings(
      `Rejected paraphrases: ${rejected.length}`,
      rejected.map((row) => wording("Rejected", prose(row.text), " ", aside(row.rejection))),
    ),
    foldedWordings("The tools that it may call", toolViews(details.tools)),
    foldedWordings("The file's other columns", columns),
  ];
}

function contextView({ system_turn, earlier_turns, passage }) {
  const quote = passage && make("blockquote", "", prose(passage));
  if (passage?.length > LONG_PASSAGE) quote.tabIndex = 0;
  return [
    system_turn && wording("System", prose(system_turn)),
    turnViews(earlier_turns),
    passage && wording("Passage", quote),
  ];
}

function paraphraseNote({ similarity, flag }) {
  return [similarity !== null && `similarity ${decimal(similarity)}`, flag && `flagged: ${flag}`]
    .filter(Boolean)
    .join(" · ");
}
