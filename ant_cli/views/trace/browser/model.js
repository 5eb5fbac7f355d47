// A trace's data as objects. An item is a span (a model request, a call or a wait for approval) or an entry
// (a message, an error or a notice). A call's id is the server's; any other item's is its place in the log.

const OUTCOME_TONES = { failed: "red", denied: "dim", unfinished: "dim open", waiting: "yellow open", running: "cyan open" };

const isCall = (item) => Boolean(item.input);
const isToThread = (item) => item.lead?.startsWith("\u2192");
const inLogOrder = (one, other) => one.order - other.order;
const bySlowest = (one, other) => other.end - other.start - (one.end - one.start);
const toneOf = (item) => OUTCOME_TONES[item.outcome?.split(" ")[0]] ?? item.activity;
const titleOf = (item) => item.name || (item.activity === "error" ? "error" : "model request");
const lastLines = (text) => text.trimEnd().slice(-400).split("\n").slice(-4).join("\n");

/** Largest first, and the unknown last. With no `measure`, as they are. */
const ranked = (rows, measure) => rows.toSorted((one, other) => (other.by[measure] ?? -1) - (one.by[measure] ?? -1));

function readLane(data) {
  const lane = { ...data, label: data.cells[0] }, retried = new Map(data.reported);
  lane.spans = data.spans.map(([start, end, activity, outcome, name, order, tokens, id = String(order), input, result]) => (
    { lane, start, end, activity, outcome, name, id, order, tokens, input, result }
  ));
  lane.entries = data.entries.map(([start, order, who, lead, text]) => (
    { lane, start, end: start, id: String(order), order, who, lead, text }
  ));
  lane.errors = lane.entries.filter((entry) => retried.has(entry.order));
  for (const error of lane.errors) {
    Object.assign(error, { activity: "error", outcome: "failed", isRetried: retried.get(error.order) });
  }
  // A call that asked has two spans, and the later one says how it ended.
  lane.calls = new Map(lane.spans.filter(isCall).map((span) => [span.id, span]));
  lane.transcript = [...lane.entries, ...lane.calls.values()].sort(inLogOrder);
  lane.bars = [...lane.spans.filter((span) => span.outcome), ...lane.errors]
    .sort((one, other) => one.start - other.start || inLogOrder(one, other));
  return lane;
}

function readTrace(data) {
  const groups = data.groups.map(({ run, lanes }) => ({ run, lanes: lanes.map(readLane) }));
  const lanes = groups.flatMap((group) => group.lanes);
  const calls = lanes.flatMap((lane) => [...lane.calls.values()]).sort(inLogOrder);
  const slowest = calls.filter((call) => call.activity === "tool").sort(bySlowest);
  return { ...data, groups, lanes, calls, slowest };
}

/** The server reports why a request failed in an event of its own, before the thread's next request. */
function errorOf(request) {
  const { spans, errors } = request.lane;
  const next = spans.find((span) => span.activity === "model" && span.order > request.order);
  return errors.find((error) => error.order > request.order && error.order < (next?.order ?? Infinity));
}

/** One line's worth of what an item is about. */
const gistOf = (item) => (isCall(item) ? item.input.map(([, value]) => value.slice(0, 300)).join(" ") : item.text ?? "");
