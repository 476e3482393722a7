// Building elements. Users' text only ever becomes a text node or an attribute's value, never markup.

export const find = (selector) => document.querySelector(selector);
export const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

const RIGHT_TO_LEFT = "\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc\\u{10800}-\\u{10fff}\\u{1e800}-\\u{1efff}";
const RIGHT_TO_LEFT_RUN = new RegExp(`([${RIGHT_TO_LEFT}](?:[${RIGHT_TO_LEFT} \\d.'-]*[${RIGHT_TO_LEFT}])?)`, "u");
const DIRECTION_CONTROLS = /[\u200f\u061c\u202a-\u202e\u2066-\u2069]/g;

/** Text in which an Arabic or Hebrew name cannot turn the arrow, name or amount beside it around. */
function isolated(child, parent) {
  if (typeof child !== "string") return child;
  const isolate = (run) =>
    parent instanceof SVGElement
      ? `\u2068${run}\u2069`
      : Object.assign(document.createElement("bdi"), { textContent: run });
  const pieces = child.replace(DIRECTION_CONTROLS, "").split(RIGHT_TO_LEFT_RUN);
  return pieces.map((piece, at) => (at % 2 ? isolate(piece) : piece));
}

function dress(element, classes, rest) {
  const isAttributes = rest[0]?.constructor === Object;
  for (const [name, value] of Object.entries(isAttributes ? rest.shift() : {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const name of classes.filter(Boolean)) element.classList.add(name);
  return fill(element, rest);
}

/** html("p.soft", {id: "x"}, "text", child): an element. The attributes are optional. */
export function html(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of present(children).flatMap((each) => isolated(each, element))) element.append(child);
  return element;
}

export const card = (id, title, tools, ...body) =>
  html("section.card", { id }, html("div.heading", html("h3", title), tools), body);

/** A table. A heading that starts with "#" is that of a column of numbers. */
export function table(headings, rows) {
  const heading = (text) => (text[0] === "#" ? html("th.number", text.slice(1)) : html("th", text));
  return html("table", html("thead", html("tr", present(headings).map(heading))), html("tbody", rows));
}

/** Make all the links in a container one Tab stop, within which the arrow keys move. */
export function oneTabStop(container) {
  const links = [...container.querySelectorAll("a")];
  const stopAt = (chosen) => links.forEach((link) => link.setAttribute("tabindex", link === chosen ? 0 : -1));
  stopAt(links.find((link) => link.hasAttribute("aria-current")) ?? links[0]);
  container.onkeydown = (event) => {
    const next = links[links.indexOf(event.target) + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    stopAt(next);
    next.focus();
  };
  return container;
}

/** An element that `draw(width)` fills, again whenever its width changes, so that text keeps its size. */
export function responsive(selector, draw) {
  const element = html(selector);
  let drawnWidth = 0;
  element.redraw = () => drawnWidth && fill(element, draw(drawnWidth));
  element.fit = () => {
    if (!element.clientWidth || element.clientWidth === drawnWidth) return;
    drawnWidth = element.clientWidth;
    element.redraw();
  };
  new ResizeObserver(() => requestAnimationFrame(element.fit)).observe(element);
  return element;
}

export const drawing = (width, height, label, ...children) =>
  svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": label }, children);

export const options = (pairs) => pairs.map(([value, text]) => html("option", { value }, text));
export const shortcut = (letter) => html("kbd", { "aria-hidden": "true" }, letter);
export const isNarrow = () => matchMedia("(max-width: 800px)").matches;

/** Redraw part of the page. If that removes the element in focus, `successor()` takes the focus. */
export function keepingFocus(container, redraw, successor) {
  const hadFocus = container.contains(document.activeElement);
  redraw();
  if (hadFocus && !container.contains(document.activeElement)) successor()?.focus({ preventScroll: true });
}
