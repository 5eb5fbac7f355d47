// Text from a session enters the page only through `append`, `textContent` and attributes: never as markup.

const DOT = " \u00b7 ";

const readData = (key) => JSON.parse(document.getElementById(`data-${key}`).textContent);

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const button = (className, onclick, ...children) => Object.assign(make("button", className, ...children), { onclick });
const facts = (pairs) => pairs.map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value)));
const count = (number, noun, plural = `${noun}s`) => `${number.toLocaleString()} ${number === 1 ? noun : plural}`;

function duration(seconds) {
  if (seconds > 0 && seconds < 0.0995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds), minutes = Math.floor(whole / 60);
  const two = (number) => String(number).padStart(2, "0");
  return minutes < 60 ? `${minutes}m${two(whole % 60)}s` : `${Math.floor(minutes / 60)}h${two(minutes % 60)}m`;
}

/** A name that loses its middle where it is too long, since its end tells it from its neighbours. */
function nameNode(name) {
  const [, head, end] = name.match(/^(.*?)([ -~]{0,7})$/s);
  return Object.assign(make("bdi", "name", make("span", "", head), make("span", "", end)), { title: name });
}

/** The text, with what the search's `pattern` matches marked. */
function marked(text, pattern) {
  const nodes = new DocumentFragment();
  (pattern ? text.split(pattern) : [text]).forEach((part, index) => nodes.append(index % 2 ? make("mark", "", part) : part));
  return nodes;
}

/** Eight lines of a long text, and a button for the rest. */
function folded(text, pattern) {
  const node = make("div", "said", marked(text, pattern));
  if (text.length < 400 && text.split("\n").length <= 8) return node;
  const toggle = button("more", () => {
    toggle.textContent = node.classList.toggle("folded") ? "Show all" : "Show less";
  });
  toggle.click();
  new ResizeObserver(() => {
    toggle.hidden = node.matches(".folded") && node.scrollHeight <= node.clientHeight;
  }).observe(node);
  return make("div", "", node, toggle);
}

/** The first few rows, and a button for more. */
function growingList(items, atFirst, draw) {
  const list = make("div", "");
  const grow = (more) => {
    const rows = items.slice(list.children.length, list.children.length + more).map(draw);
    list.append(...rows);
    next.textContent = `Show more (${(items.length - list.children.length).toLocaleString()})`;
    next.hidden = list.children.length >= items.length;
    return rows[0];
  };
  const next = button("more", () => grow(50).focus());
  grow(atFirst);
  return make("div", "", list, next);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}
