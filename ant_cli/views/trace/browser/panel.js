// What the panel shows: one item, or a thread's transcript.

const ENTRIES_AT_ONCE = 200;
// A link to a later row would have to draw all the rows before it.
const MOST_RANKED = 1000;
function callBody(call, pattern) {
  const result = call.result ?? `(none: ${call.lane.calls.get(call.id).outcome})`;
  const parts = [...call.input.map(([name, value]) => [`Input: ${name}`, value]), ["Result", result || "(empty)"]];
  return parts.flatMap(([heading, text]) => [make("h3", "", heading), make("pre", "", marked(text, pattern))]);
}

function failureText(item) {
  if (item.outcome !== "failed") return "";
  return isCall(item) ? lastLines(item.result ?? "") : item.text ?? errorOf(item)?.text;
}

function itemPanel(view, item) {
  const { lane } = item, failure = failureText(item);
  const figures = [["At", duration(item.start)]];
  if (item.activity === "error") figures.push(["Retried", item.isRetried ? "yes" : "no"]);
  else figures.push([item.activity === "approval" ? "Waited" : "Took", duration(item.end - item.start)], ["Outcome", item.outcome]);
  const tokens = (item.tokens ?? []).map((it, index) => [view.trace.agentHeadings[4 + index], it?.toLocaleString() ?? "?"]);
  const at = lane.transcript.find((it) => it.order >= item.order), rank = view.trace.slowest.indexOf(item);
  return [
    failure ? make("p", "alert red", failure) : "",
    make("dl", "facts", ...facts([...figures, ...tokens])),
    button("more", () => view.open({ lane, at }), `Show in ${lane.label}`),
    button("more", () => view.closeOnTimeline(), "Show in the timeline"),
    rank >= 0 && rank < MOST_RANKED ? button("more", () => view.closeOnSlowest(rank), `No. ${rank + 1} in Slowest calls`) : "",
    ...(isCall(item) ? callBody(item, view.pattern) : []),
  ];
}

function entryNode(view, item, isChosen) {
  const node = make("div", isChosen ? "entry chosen" : "entry", make("time", "", duration(item.start)));
  if (!isCall(item)) {
    const text = make("div", "said", marked(item.text, view.pattern));
    node.append(make("b", "", make("bdi", "", item.who)), " ", make("bdi", "quiet", item.lead), text);
    return node;
  }
  const gist = [item.outcome === "done" ? "" : item.outcome, gistOf(item)].filter(Boolean).join(DOT);
  const details = make("details", toneOf(item), make("summary", "", make("b", "", item.name), " ", make("bdi", "quiet", gist)));
  const link = button("more", () => view.open(placeOf(item)), "Open this call");
  details.addEventListener("toggle", () => details.append(...callBody(item, view.pattern), link), { once: true });
  node.append(details);
  return node;
}

function threadPanel(view, lane, at) {
  const { transcript } = lane, wanted = Math.max(transcript.indexOf(at), 0), list = make("div", "transcript");
  let first = wanted - (wanted % ENTRIES_AT_ONCE), last = first;
  const grow = (from, to, where) => {
    list[where](...transcript.slice(from, to).map((item) => entryNode(view, item, item === at)));
    [first, last] = [Math.min(first, from), Math.max(last, to)];
    [earlier.hidden, later.hidden] = [first === 0, last >= transcript.length];
  };
  const earlier = button("more", () => grow(first - ENTRIES_AT_ONCE, first, "prepend"), "Show earlier");
  const later = button("more", () => grow(last, last + ENTRIES_AT_ONCE, "append"), "Show later");
  later.click();
  const error = lane.errors.findLast((it) => !it.isRetried);
  const said = lane.entries.findLast((it) => it.who === lane.label && it.text && (!it.lead || isToThread(it)));
  const figures = view.trace.agentHeadings.map((heading, index) => [heading, lane.cells[index]]).slice(1);
  return [
    error ? make("p", "alert red", error.text) : "",
    make("p", "quiet", make("span", `badge ${lane.status[1]}`, lane.status[0]), " ", lane.id),
    make("dl", "facts", ...facts(figures)),
    ...(said ? [make("h3", "", "Last message"), folded(said.text)] : []),
    earlier, list, later,
  ];
}

function fillPanel(view, { lane, item, at }) {
  const body = view.part("panel-body");
  view.part("panel-title").textContent = item ? titleOf(item) : lane.label;
  body.replaceChildren(...(item ? itemPanel(view, item) : threadPanel(view, lane, at)));
  body.scrollTop = 0;
  const wanted = body.querySelector(item ? "mark" : ".chosen:has(mark) mark") ?? body.querySelector(".chosen");
  wanted?.scrollIntoView({ block: item ? "center" : "start" });
  body.focus({ preventScroll: true });
}
