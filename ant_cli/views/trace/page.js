"use strict";
// Text from the session enters the page only through `append`, `textContent` and `title`: never as markup.

const byId = (id) => document.getElementById(id);
const trace = JSON.parse(byId("data").textContent);
const DOT = " \u00b7 ";
const TICK_STEPS = [0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 21600, 86400];
const ENTRIES_AT_ONCE = 200;
const MOST_STACKED = 4;

const lanes = new Map(trace.groups.flatMap((group) => group.lanes).map((lane) => [lane.id, lane]));
for (const lane of lanes.values()) {
  lane.label = lane.totals[0];
  lane.spans = lane.spans.map(([start, end, activity, outcome, name, more]) => (
    { start, end, activity, outcome, name, ...more }
  ));
}

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function duration(seconds) {
  if (seconds > 0 && seconds < 0.0995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds), minutes = Math.floor(whole / 60);
  const two = (number) => String(number).padStart(2, "0");
  return minutes < 60 ? `${minutes}m${two(whole % 60)}s` : `${Math.floor(minutes / 60)}h${two(minutes % 60)}m`;
}

const facts = (pairs) => pairs.map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value)));
const isCall = (span) => "input" in span;
const titleOf = (span) => span.name || "model request";

// The timeline

const { times, positions } = trace.axis;
const breaks = times.slice(1, -1).flatMap((time, index) => (index % 2 ? [] : [[time, times[index + 2]]]));

function position(time) {
  const found = times.findIndex((knot) => knot > time), index = found < 0 ? times.length - 1 : Math.max(found, 1);
  const share = (time - times[index - 1]) / (times[index] - times[index - 1]) || 0;
  return positions[index - 1] + (positions[index] - positions[index - 1]) * share;
}

function placed(className, start, end, ...children) {
  const node = make("div", className, ...children);
  node.style.left = `min(${position(start) * 100}%, 100% - 2px)`;
  if (end !== null) node.style.width = `${(position(end) - position(start)) * 100}%`;
  return node;
}

function band(tone, start, end, text) {
  const node = placed(`band ${tone}`, start, end, make("bdi", "", text));
  return Object.assign(node, { title: text + DOT + duration(end - start) });
}

// Only rows in view are drawn, and only what is a pixel apart, so that a large session stays quick.
const painters = new Map();
const inView = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    inView.unobserve(target);
    const nodes = document.createDocumentFragment();
    for (const node of painters.get(target)(target.clientWidth)) nodes.append(node);
    for (const [start, end] of breaks) nodes.append(placed("break", start, end));
    target.replaceChildren(nodes);
  }
}, { root: byId("scroller"), rootMargin: "300px" });

function addRow(className, name, aside, paint, onClick) {
  const label = make(onClick ? "button" : "div", "label", make("bdi", "", name), make("span", "quiet", aside));
  const track = make("div", "track"), row = make("div", `row ${className}`, label, track);
  Object.assign(label, { title: name, onclick: onClick });
  painters.set(track, paint);
  byId("timeline").append(row);
  return row;
}

function* ticks(pixels) {
  const idle = breaks.reduce((sum, [start, end]) => sum + end - start, 0);
  const wanted = ((times.at(-1) - idle) * 90) / pixels;
  const step = TICK_STEPS.find((it) => it >= wanted) ?? Math.ceil(wanted / 86400) * 86400;
  let previous = -Infinity;
  for (let index = 0; index < times.length; index += 2) {
    for (let multiple = Math.ceil(times[index] / step); multiple * step <= times[index + 1]; multiple++) {
      const time = Number((multiple * step).toFixed(2)), left = position(time) * pixels;
      if (left - previous < 60 || left > pixels - 40) continue;
      previous = left;
      const parts = [[Math.floor(time / 3600), "h"], [Math.floor(time / 60) % 60, "m"], [+(time % 60).toFixed(2), "s"]];
      yield placed("tick", time, null, parts.filter(([amount]) => amount).map((it) => it.join("")).join("") || "0s");
    }
  }
}

/** Calls that run at once share the lane's height, so that each can be clicked. */
function stack(spans) {
  let cluster = [], ends = [];
  const close = () => cluster.forEach((span) => { span.levels = ends.length; });
  for (const span of spans.filter(isCall)) {
    if (ends.every((end) => end <= span.start)) {
      close();
      [cluster, ends] = [[], []];
    }
    const free = ends.findIndex((end) => end <= span.start);
    span.level = free < 0 ? Math.min(ends.length, MOST_STACKED - 1) : free;
    ends[span.level] = Math.max(ends[span.level] ?? 0, span.end);
    cluster.push(span);
  }
  close();
}

function* spanNodes(lane, pixels) {
  const painted = new Set();
  for (const span of [...lane.spans.filter((it) => it.activity === "other"), ...lane.spans]) {
    const [left, right] = [span.start, span.end].map((time) => Math.round((position(time) * pixels) / 2));
    const place = [left, right, span.activity, span.outcome, span.level].join();
    if (painted.has(place)) continue;
    painted.add(place);
    const node = placed(`span ${span.activity} ${span.outcome}`, span.start, span.end);
    if (span.levels > 1) {
      Object.assign(node.style, { top: `${5 + (18 * span.level) / span.levels}px`, height: `${18 / span.levels}px` });
    }
    node.title = titleOf(span) + DOT + duration(span.end - span.start);
    node.onclick = () => showSpan(lane, span, node);
    yield node;
  }
  yield* lane.errors.map((time) => placed("error", time, null));
}

function* waitNodes(pixels) {
  let reached = -1;
  for (const [start, end, thread, name] of trace.waits) {
    if (position(end) * pixels - reached < 2) continue;
    reached = position(end) * pixels;
    yield band(thread ? "model" : "other", start, end, name);
  }
}

function drawTimeline() {
  addRow("ruler", "", "", ticks);
  addRow("waiting", "Waited on", "", waitNodes);
  for (const { run, lanes: members } of trace.groups) {
    if (run) {
      const tone = run.result === "error" ? "failed" : "workflow";
      const summary = `${members.length.toLocaleString()} thread${members.length === 1 ? "" : "s"}, ${run.result}`;
      addRow("run", run.name, duration(run.end - run.start), () => [band(tone, run.start, run.end, summary)]);
      for (const name of new Set(run.phases.map((phase) => phase[2]))) {
        const visits = run.phases.filter((phase) => phase[2] === name);
        const time = duration(visits.reduce((sum, [start, end]) => sum + end - start, 0));
        addRow("phase child", `Phase: ${name}`, time, () => visits.map((visit) => band(tone, ...visit)));
      }
    }
    for (const lane of members) {
      stack(lane.spans);
      const className = lane === trace.groups[0].lanes[0] ? "lane" : "lane child";
      lane.row = addRow(className, lane.label, lane.totals[1], (pixels) => spanNodes(lane, pixels), () => showThread(lane));
    }
  }
  new ResizeObserver(() => painters.forEach((_, track) => inView.observe(track))).observe(byId("timeline"));
}

function zoom(level) {
  const scroller = byId("scroller"), timeline = byId("timeline"), label = timeline.querySelector(".label").offsetWidth;
  const half = (scroller.clientWidth - label) / 2, middle = (scroller.scrollLeft + half) / (timeline.offsetWidth - label);
  timeline.style.setProperty("--zoom", 2 ** level);
  scroller.scrollLeft = middle * (timeline.offsetWidth - label) - half;
}

// The panel

function choose(...nodes) {
  document.querySelectorAll(".chosen").forEach((node) => node.classList.remove("chosen"));
  nodes.forEach((node) => node?.classList.add("chosen"));
  byId("panel").hidden = !nodes.length;
}

function openPanel(title, ...content) {
  byId("panel-title").textContent = title;
  byId("panel-body").replaceChildren(...content);
  byId("panel-body").scrollTop = 0;
}

function callBody(span) {
  const result = span.result ?? (span.outcome === "denied" ? "(denied)" : "(no result)");
  const parts = [...span.input.map(([name, value]) => [`Input: ${name}`, value]), ["Result", result || "(empty)"]];
  return parts.flatMap(([heading, text]) => [make("h3", "", heading), make("pre", "", text)]);
}

function showSpan(lane, span, node) {
  const isWait = span.activity === "approval", outcome = isWait && span.outcome === "done" ? "allowed" : span.outcome;
  const tokens = (span.tokens ?? []).map((count, index) => [trace.agentHeadings[4 + index], count?.toLocaleString() ?? "?"]);
  const figures = [["At", duration(span.start)], [isWait ? "Waited" : "Took", duration(span.end - span.start)], ["Outcome", outcome]];
  const context = make("button", "", `Show in ${lane.label}`);
  context.onclick = () => showThread(lane, span.start);
  choose(lane.row, node);
  const body = isCall(span) ? callBody(span) : [make("dl", "facts", ...facts(tokens))];
  openPanel(titleOf(span), make("dl", "facts", ...facts(figures)), ...body, context);
}

function entryNode({ start, said, span }) {
  const time = make("time", "", duration(start));
  if (said) {
    const [who, lead, text] = said;
    return make("div", "entry", time, make("b", "", make("bdi", "", who)), " ", make("bdi", "quiet", lead), make("div", "said", text));
  }
  const gist = [span.outcome === "done" ? "" : span.outcome, span.input[0]?.[1].slice(0, 200)].filter(Boolean).join(DOT);
  const details = make("details", `tool ${span.outcome}`, make("summary", "", make("b", "", span.name), " ", make("bdi", "quiet", gist)));
  details.addEventListener("toggle", () => details.append(...callBody(span)), { once: true });
  return make("div", "entry", time, details);
}

function showThread(lane, at = 0) {
  // A call that asked has two spans: the first knows when it was made, and the second how it ended.
  const calls = new Map();
  for (const span of lane.spans.filter(isCall)) calls.set(span.id, { start: span.start, ...calls.get(span.id), span });
  const entries = [
    ...lane.entries.map(([start, ...said]) => ({ start, said })),
    ...calls.values(),
  ].sort((one, other) => one.start - other.start);
  const wanted = Math.max(entries.findIndex((entry) => entry.start >= at), 0);
  const list = make("div", ""), [earlier, later] = ["Show earlier", "Show later"].map((text) => make("button", "", text));
  let first = wanted - (wanted % ENTRIES_AT_ONCE), last = first;
  const grow = (from, to, where) => {
    list[where](...entries.slice(from, to).map(entryNode));
    [first, last] = [Math.min(first, from), Math.max(last, to)];
    [earlier.hidden, later.hidden] = [first === 0, last >= entries.length];
  };
  earlier.onclick = () => grow(first - ENTRIES_AT_ONCE, first, "prepend");
  later.onclick = () => grow(last, last + ENTRIES_AT_ONCE, "append");
  later.click();
  const figures = trace.agentHeadings.map((heading, index) => [heading, lane.totals[index]]).slice(1);
  choose(lane.row);
  openPanel(lane.label, make("p", "quiet", lane.id), make("dl", "facts", ...facts(figures)), earlier, list, later);
  if (wanted) list.children[wanted - first].scrollIntoView();
}

// The rest of the page

function fillTable(id, headings, rows, onClick) {
  byId(id).append(make("tr", "", ...headings.map((heading) => make("th", "", heading))));
  for (const item of rows) {
    const row = make("tr", "", ...item.cells.map((cell) => Object.assign(make("td", "", cell), { title: cell })));
    if (item.thread) {
      Object.assign(row, { tabIndex: 0, onclick: () => onClick(lanes.get(item.thread), item) });
      row.onkeydown = (event) => { if (event.key === "Enter") row.click(); };
    }
    byId(id).append(row);
  }
}

function drawSummary() {
  const { standing } = trace, started = new Date(trace.startedAt * 1000);
  const cutOff = trace.isCutOff ? "The export is cut off, so this is not the whole session." : "";
  const alert = [cutOff, standing.tone === "red" ? standing.detail : ""].filter(Boolean).join(" ");
  byId("title").textContent = trace.title;
  byId("subtitle").textContent = trace.sessionId + DOT + started.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  byId("notes").textContent = trace.notes;
  Object.assign(byId("standing"), { textContent: standing.text, className: standing.tone });
  Object.assign(byId("alert"), { textContent: alert, hidden: !alert });
  byId("facts").append(...facts(Object.entries(trace.facts)));
  for (const [cause, text, seconds] of trace.shares) {
    byId("shares").appendChild(make("span", cause)).style.flex = `${seconds / times.at(-1)} 0 0`;
    byId("share-names").append(make("li", cause, text));
  }
  fillTable("agents", trace.agentHeadings, trace.agents.map((cells) => ({ cells })));
  fillTable("waits", ["at", "for", "on", ""], trace.waitRows, (lane, { start }) => showThread(lane, start));
  fillTable("slowest", ["took", "thread", "tool", "input"], trace.slowestCalls, (lane, { id }) => {
    showSpan(lane, lane.spans.findLast((span) => span.id === id));
  });
}

drawSummary();
drawTimeline();
byId("zoom").oninput = (event) => zoom(event.target.valueAsNumber);
byId("close").onclick = () => choose();
document.onkeydown = (event) => { if (event.key === "Escape") choose(); };
byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
};
