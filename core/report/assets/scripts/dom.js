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

function makeTable(className, names, rows) {
  const head = make("thead", "", make("tr", "", names.map((name) => name !== false && make("th", "", name))));
  return make("table", className, head, make("tbody", "", rows));
}

// Of the buttons in `group`, this one alone is pressed.
function press(button, group) {
  for (const each of group.querySelectorAll("[aria-pressed]")) each.setAttribute("aria-pressed", false);
  button.setAttribute("aria-pressed", true);
}

const badge = (kind, text = kind) => make("span", `badge ${kind.replace(" ", "-")}`, text.replace("_", " "));
const note = (...children) => make("p", "note", children);
const decimal = (number) => (number === null ? "unknown" : number.toFixed(2));
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const whole = (count) => count.toLocaleString("en");
