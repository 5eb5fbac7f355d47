// How the session ended, and the tables under the timeline.

/** A row of a list. It opens its place, and is marked while that place is the chosen one. */
function listRow(view, place, time, name, ...words) {
  const row = button("item", () => view.open(place), make("time", "", time), nameNode(name), make("bdi", "folded", ...words));
  row.disabled = !place;
  return Object.assign(row, { place });
}

function itemRow(view, item, text, { pattern, byDuration } = {}) {
  const time = byDuration ? duration(item.end - item.start) : `at ${duration(item.start)}`;
  const outcome = isCall(item) && item.outcome !== "done" ? ` (${item.outcome})` : "";
  const title = item.activity ? titleOf(item) : `${item.who} ${item.lead}`;
  const words = [make("span", `dot ${toneOf(item) ?? "dim"}`), make("b", "", title), outcome, " ", marked(text, pattern)];
  return listRow(view, placeOf(item), time, item.lane.label, ...words);
}

function fillSection(section, items, atFirst, draw) {
  section.hidden = !items.length;
  section.append(growingList(items, atFirst, draw));
}

function drawEnding(view) {
  const { trace, part } = view, { status, answer } = trace;
  const cutOff = trace.isCutOff ? "The export is cut off, so this is not the whole session." : "";
  const alert = [cutOff, status.reason].filter(Boolean).join("\n");
  Object.assign(part("alert"), { textContent: alert, hidden: !alert, className: `alert ${status.tone}` });
  part("answer").hidden = !answer.text;
  part("answer").firstChild.textContent = answer.heading;
  part("answer").append(make("div", "", folded(answer.text)));

  const waiting = trace.calls.filter((call) => call.outcome.startsWith("waiting"));
  fillSection(part("waiting"), waiting, 3, (call) => itemRow(view, call, gistOf(call)));
  const isUnexplained = (bar) => bar.outcome === "failed" && (bar.activity !== "model" || !errorOf(bar));
  const weight = (item) => (item.isRetried === false ? 0 : 1);
  const errors = trace.lanes.flatMap((lane) => lane.bars.filter(isUnexplained))
    .sort((one, other) => weight(one) - weight(other) || inLogOrder(one, other));
  fillSection(part("errors"), errors, 3, (item) => {
    const text = isCall(item) ? failureText(item).split("\n").at(-1) : item.text ?? "failed";
    return itemRow(view, item, item.isRetried ? `(retried) ${text}` : text);
  });
}

function drawAgents(view, measure) {
  const { agents, agentHeadings } = view.trace;
  const rows = [...ranked(agents.filter((it) => it.name), measure), ...agents.filter((it) => !it.name)].map(({ name, cells }) => {
    const row = make("tr", "", ...cells.map((cell) => make("td", "", cell)));
    agentHeadings.forEach((heading, index) => { row.children[index].dataset.heading = heading; });
    const onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      row.click();
    };
    return name ? Object.assign(row, { agent: name, tabIndex: 0, onkeydown, onclick: () => view.showAgent(name) }) : row;
  });
  view.part("agents").replaceChildren(make("tr", "", ...agentHeadings.map((heading) => make("th", "", heading))), ...rows);
}

function drawWaits(view) {
  const { trace, part } = view;
  for (const [cause, text, seconds] of trace.shares) {
    part("shares").appendChild(make("span", cause)).style.flex = `${seconds / trace.axis.times.at(-1)} 0 0`;
    part("causes").append(make("li", cause, text));
  }
  part("waits").parentNode.hidden = !trace.waitRows.length;
  for (const [start, number, at, took, on, causes] of trace.waitRows) {
    const lane = trace.lanes[number];
    part("waits").append(listRow(view, lane && placeAtTime(lane, start), `at ${at}`, on, make("b", "", took), " ", causes));
  }
}

function drawSummary(view) {
  const { trace, part } = view, started = new Date(trace.startedAt * 1000);
  const when = trace.startedAt ? DOT + started.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" }) : "";
  part("title").textContent = trace.title;
  part("subtitle").textContent = trace.sessionId + when;
  part("notes").textContent = trace.notes;
  Object.assign(part("status"), { textContent: trace.status.text, className: `badge ${trace.status.tone}` });
  part("facts").append(...facts(Object.entries(trace.facts)));
  drawEnding(view);
  drawWaits(view);
  fillSection(part("slowest"), trace.slowest, 5, (call) => itemRow(view, call, gistOf(call), { byDuration: true }));
}
