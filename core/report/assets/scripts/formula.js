// A formula arrives as the converter's MathML. It is parsed as bare XML, in which nothing acts, and
// rebuilt from these elements and attributes alone.
const MATHML = "http://www.w3.org/1998/Math/MathML";
const MATH_ELEMENTS = new Set(
  `math mi mn mo mtext mspace mrow mfrac msqrt mroot msub msup msubsup munder mover munderover mmultiscripts
  mprescripts mtable mtr mtd mstyle mpadded mphantom menclose`.split(/\s+/),
);
const MATH_ATTRIBUTES = `display displaystyle scriptlevel mathvariant accent accentunder stretchy symmetric largeop
  movablelimits form lspace rspace minsize maxsize linethickness width notation columnspan`.split(/\s+/);
const KEPT_STYLES = /justify-items: (start|end)|border-(top|right|left):/g;
const asXml = { createHTML: (text) => text };
const xmlPolicy = window.trustedTypes?.createPolicy("formula", asXml) ?? asXml;

function formulaView(source, mathml) {
  const parsed = new DOMParser().parseFromString(xmlPolicy.createHTML(mathml), "application/xml");
  const math = rebuildMath(parsed.documentElement);
  const formula = make("span", math.hasAttribute("display") ? "formula displayed" : "formula", math);
  formula.title = inert(source);
  return formula;
}

function rebuildMath(node) {
  if (node.nodeType === Node.TEXT_NODE) return inert(node.data);
  const element = document.createElementNS(MATHML, MATH_ELEMENTS.has(node.nodeName) ? node.nodeName : "mrow");
  for (const name of MATH_ATTRIBUTES) {
    if (node.hasAttribute(name)) element.setAttribute(name, node.getAttribute(name));
  }
  for (const [, alignment, rule] of (node.getAttribute("data-style") ?? "").matchAll(KEPT_STYLES)) {
    element.classList.add(alignment ? `to-${alignment}` : `rule-${rule}`);
  }
  element.append(...[...node.childNodes].map(rebuildMath));
  return element;
}
