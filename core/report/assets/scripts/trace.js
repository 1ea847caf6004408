// The value whose JSON was compressed with gzip and written in base64.
async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const reader = new Blob([bytes])
    .stream()
    .pipeThrough(new DecompressionStream("gzip"))
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let json = "";
  for (let part; !(part = await reader.read()).done; ) json += part.value;
  return JSON.parse(json);
}

async function unpackTrace(index) {
  const { formulas: found, ...parts } = await unpack(byId("traces").children[index].textContent);
  learnFormulas(found);
  const rows = Object.entries(parts).map(([name, columns]) => [name, toRows(columns)]);
  // A part of which the question has no rows is left out.
  return { ...Object.fromEntries(data.traceParts.map((name) => [name, []])), ...Object.fromEntries(rows) };
}

function toRows(columns) {
  const named = Object.entries(columns);
  const row = (_, n) => Object.fromEntries(named.map(([name, values]) => [name, values[n]]));
  return named[0]?.[1].map(row) ?? [];
}
