// Finding text in calls, messages and the names of threads.

/** It matches the query as typed, in any case. */
const patternFor = (query) => query && new RegExp(`(${query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");

function matchIn(item, pattern) {
  const texts = isCall(item)
    ? [...item.input.map(([, value]) => value), item.result, item.name, item.outcome, item.id]
    : [item.text, item.lead];
  return texts.find((text) => text && pattern.test(text));
}

function snippet(item, pattern) {
  const text = matchIn(item, pattern);
  if ([item.name, item.outcome, item.lead].includes(text)) return gistOf(item).slice(0, 300);
  const from = Math.max(text.search(pattern) - 30, 0);
  return (from ? "\u2026" : "") + text.slice(from, from + 300);
}

/** Narrows and orders the timeline, and lists what matches. */
function drawSearch(view, agent, measure) {
  const { trace, part, pattern, timeline } = view;
  const lanes = trace.lanes.filter((lane) => !agent || lane.agent === agent);
  if (!pattern) {
    part("found").textContent = "";
    part("matches").replaceChildren();
    timeline.arrange(lanes, measure);
    return;
  }
  const items = lanes.flatMap((lane) => lane.transcript.filter((item) => matchIn(item, pattern))).sort(inLogOrder);
  const named = lanes.filter((lane) => pattern.test(lane.label) || pattern.test(lane.id));
  const kept = new Set([...named, ...items.map((item) => item.lane)]);
  // A message between threads is in both transcripts, and is listed under its sender.
  const senders = new Set(lanes.map((lane) => lane.label)), byDuration = measure === "time";
  const listed = items.filter((item) => !isToThread(item) || item.who === item.lane.label || !senders.has(item.who));
  if (byDuration) listed.sort(bySlowest);
  const threads = `${kept.size.toLocaleString()} of ${count(lanes.length, "thread")}`;
  part("found").textContent = kept.size ? `${count(listed.length, "match", "matches")}${DOT}${threads}` : "Nothing matches.";
  part("matches").replaceChildren(
    growingList(listed, 50, (item) => itemRow(view, item, snippet(item, pattern), { pattern, byDuration })),
  );
  const bright = new Set([...items, ...named.flatMap((lane) => lane.bars)]);
  timeline.arrange(lanes.filter((lane) => kept.has(lane)), measure, bright);
}
