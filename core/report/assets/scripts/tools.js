// Tool calls, which are stored as JSON. What is not such JSON, as from a broken parser, stays text.
function parsed(json) {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

// A gold may allow several values for an argument.
function valueText(value) {
  if (!value?.$any_of) return JSON.stringify(value);
  return [...value.$any_of.map(valueText), ...(value.$optional ? ["left out"] : [])].join(" or ");
}

function callText({ name, arguments: given }) {
  const values = typeof given === "string" ? parsed(given) : given;
  const pairs = values instanceof Object && Object.entries(values).map(([key, value]) => `${key}=${valueText(value)}`);
  return make("code", "call", inert(`${name}(${pairs ? pairs.join(", ") : given})`));
}

function callsText(json) {
  const calls = parsed(json);
  if (!Array.isArray(calls) || !calls.every((call) => call?.name)) return prose(json);
  return calls.length ? calls.map(callText) : "no call";
}

// A response's text; for a question with tools, its words and then its calls.
function responseText(text, question, marks) {
  const reply = question.kind === "tool" && parsed(text);
  if (!Array.isArray(reply?.tool_calls)) return prose(text, marks);
  const calls = reply.tool_calls.length ? reply.tool_calls.map(callText) : make("i", "none call", "no call");
  return [reply.reasoning && make("span", "shared", prose(reply.reasoning), "\n"), prose(reply.content ?? ""), calls].filter(Boolean);
}

const toolViews = (json) =>
  (parsed(json) ?? []).map(({ function: { name, description, parameters } }) =>
    wording(inert(name), prose(description ?? ""), make("code", "call", inert(JSON.stringify(parameters ?? {})))),
  );
