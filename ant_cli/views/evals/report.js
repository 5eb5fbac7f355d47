// The grid of cases by runs, or one run beside a run of the other side. The address says which, by names that a
// regrade does not change: `#case=NAME&side=baseline&run=2&beside=1`.
// Side 1 is the baseline. It is drawn first, so that everything reads from before to after.

const report = readData("report");
const [grid, runView, traceView] = ["report", "run", "trace"].map((id) => document.getElementById(id));
const OUTCOMES = {
  pass: ["\u2713", "green", "passed"],
  fail: ["\u2717", "red", "failed"],
  none: ["?", "yellow", "no verdict"],
  skipped: ["\u2013", "dim", "skipped"],
};
// Laying out thousands of rows takes seconds.
const CASES_AT_FIRST = 100;
const FIGURES = ["Cost", "Time", "Calls"];
const SIDES = [...report.sides.keys()].reverse();
const sideName = (side) => report.sides[side][0].toUpperCase() + report.sides[side].slice(1);
const runName = ({ side, number }) => (SIDES.length > 1 ? `${sideName(side)}, run ${number}` : `Run ${number}`);
const badge = (word, tone) => make("span", `badge ${tone}`, word);
const link = (className, href, ...children) => Object.assign(make("a", className, ...children), { href });
const themeButton = () => Object.assign(button("", switchTheme, "\u25d0"), { title: "Light or dark", ariaLabel: "Light or dark" });
const runsOf = (it) => it.sides.flatMap((side) => side?.runs ?? []);

for (const it of report.cases) {
  it.sides.forEach((attempts, side) => attempts?.runs.forEach((run, index) => Object.assign(run, { it, side, number: index + 1 })));
}

/** A `place` is the parameters that open a call or a message in the run's trace. */
function runAddress(run, beside, place) {
  const parts = { case: run.it.name, side: run.side && "baseline", run: run.number, beside: beside?.number, ...place };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}

/** The run that says most about a case: one that failed, if any did. */
function tellingRun({ sides: [{ runs }] }) {
  return runs.find((run) => run.verdict === "fail") ?? runs.find((run) => run.verdict === "none") ?? runs[0];
}

/** The run of the other side to read it against: one that went the other way, if any did. */
function counterpart(run) {
  const runs = run.it.sides[1 - run.side]?.runs ?? [], decided = runs.filter((other) => other.verdict !== "none");
  return decided.find((other) => other.verdict !== run.verdict) ?? decided[0] ?? runs[0];
}

function cells(it, side, addressFor = runAddress) {
  const attempts = it.sides[side], holder = make("div", "cells");
  holder.dataset.side = SIDES.length > 1 ? sideName(side) : "Runs";
  if (!attempts) holder.append(make("span", "quiet", "not run"));
  for (const run of attempts?.runs ?? []) {
    const [glyph, tone, word] = OUTCOMES[run.verdict], title = `${runName(run)}: ${word}`;
    if (run.number === attempts.first + 1) holder.append(make("span", "quiet", "then"));
    holder.append(Object.assign(link(`cell ${tone}`, addressFor(run), glyph), { run, title, ariaLabel: title }));
  }
  return holder;
}

function checkLine({ outcome, label, why }, address) {
  const [glyph, tone, word] = OUTCOMES[outcome], name = make("bdi", "", label);
  const mark = Object.assign(make("span", "glyph", glyph), { title: word, ariaLabel: word, role: "img" });
  // The session's id is for a terminal, where nothing leads to the run.
  const reason = make("p", "quiet", why.replace(/, sesn_\w+\)$/, ")"));
  return make("li", tone, mark, make("div", "", address ? link("", address, name) : name, reason));
}

// The grid.

function rateCard(side) {
  const rate = report.rates[side], scale = make("div", "scale"), decided = rate.passed + rate.failed;
  if (decided) {
    const [low, high] = rate.interval, band = make("i", "band"), point = make("i", "point");
    Object.assign(band.style, { left: `${low * 100}%`, width: `${(high - low) * 100}%` });
    point.style.left = `${rate.pass_rate * 100}%`;
    scale.append(band, point);
  }
  const undecided = rate.no_verdict ? `\n${rate.no_verdict} with no verdict, not counted` : "";
  const passed = decided ? `${rate.passed} of ${count(decided, "case")} passed` : "no case has a verdict";
  return make("section", `rate side-${side}`,
    make("h2", "", sideName(side)),
    make("p", "", make("b", "", rate.percent), passed),
    scale,
    make("p", "quiet said", decided ? `95% interval: ${rate.range}${undecided}` : ""));
}

function perRunCard({ name, now, change, before }) {
  return make("section", "per-run",
    make("h2", "", `${name} per run`),
    make("p", "", make("b", "", now), change ? badge(change, "dim") : ""),
    make("p", "quiet", before ? `${sideName(1)}: ${before}` : ""));
}

function figure(text, index) {
  const [now, before] = text.split(" \u2192 ").reverse();
  const node = make("div", "figure", before ? make("span", "quiet", `${before} \u2192 `) : "", now);
  node.dataset.name = FIGURES[index];
  return node;
}

function faultLine(it, fault) {
  const isIt = (check) => check.why === fault.why && fault.label.includes(check.label);
  const run = runsOf(it).find((run) => run.checks.some(isIt));
  return checkLine(fault, run && runAddress(run, counterpart(run), run.checks.find(isIt).place));
}

function caseRow(it, pattern) {
  const name = make("bdi", "", it.name), run = tellingRun(it);
  return make("div", "case",
    make("div", "title", run ? link("", runAddress(run), name) : name, make("p", "quiet", it.messages[0]?.slice(0, 200) ?? "")),
    make("div", "status", badge(...it.status)),
    ...SIDES.map((side) => cells(it, side)),
    ...it.figures.map(figure),
    pattern && matchLine(it, pattern),
    it.faults.length ? make("ul", "checks", ...it.faults.map((fault) => faultLine(it, fault))) : "");
}

/** The calls and messages of every thread. A trace is parsed for them once, when the filter first needs it. */
const itemsOf = (run) => (run.items ??= column(run).trace?.lanes.flatMap((lane) => lane.transcript) ?? []);

/** Everything that the filter looks in: what it is, the text, and the run and the item that it is from. */
function* textsOf(it) {
  yield* [it.name, it.status[0]].map((text) => ["", text]);
  yield* it.messages.map((text) => ["Message", text, tellingRun(it)]);
  for (const run of runsOf(it)) {
    yield* run.answers.map((text) => [runName(run), text, run]);
    yield* run.checks.map(({ label, why }) => [runName(run), `${label}: ${why}`, run]);
  }
  for (const run of runsOf(it)) {
    for (const item of itemsOf(run)) {
      const texts = isCall(item) ? [item.name, ...item.input.map((field) => field.join(": ")), item.result] : [item.text];
      yield* texts.filter(Boolean).map((text) => [`${runName(run)}, ${item.name ?? item.who}`, text, run, item]);
    }
  }
}

function firstMatch(it, pattern) {
  for (const found of textsOf(it)) if (pattern.test(found[1])) return found;
}

/** A row quotes its match, which may be deep in a text that the grid does not show. */
function matchLine(it, pattern) {
  const [where, text, run, item] = firstMatch(it, pattern), at = text.search(pattern), from = Math.max(at - 30, 0);
  if (!run) return "";
  const address = runAddress(run, null, item && addressOf(placeOf(item)));
  return make("p", "match quiet", link("", address, where), from ? ": \u2026" : ": ", marked(text.slice(from, at + 200), pattern));
}

function casesSection() {
  const rows = make("div", "rows"), heading = Object.assign(make("h2"), { ariaLive: "polite" });
  const placeholder = "Filter by name, message, call or check";
  const filter = Object.assign(make("input"), { type: "search", placeholder, ariaLabel: placeholder });
  filter.oninput = () => {
    const pattern = patternFor(filter.value.trim().slice(0, 1000));
    const matches = report.cases.filter((it) => !pattern || firstMatch(it, pattern));
    rows.replaceChildren(growingList(matches, CASES_AT_FIRST, (it) => caseRow(it, pattern)));
    heading.textContent = (pattern ? `${matches.length.toLocaleString()} of ` : "") + count(report.cases.length, "case");
  };
  filter.oninput();
  const headings = ["Case", "Verdict", ...(SIDES.length > 1 ? SIDES.map(sideName) : ["Runs"])];
  return make("section", "",
    make("header", "", heading, filter),
    make("div", `cases sides-${SIDES.length}`,
      make("div", "case headings", ...headings.map((it) => make("div", "", it)), ...FIGURES.map(figure)),
      rows),
    make("p", "quiet", "Each square opens a run. Cost, time and calls are means for a run."));
}

function changeLine(line) {
  const tone = { "+": "green", "-": "red", "~": "yellow", "!": "red" }[line[0]] ?? "";
  const parts = line.split(/(\[-.*?-\]|\{\+.*?\+\})/).map((part, index) =>
    index % 2 ? make(part[0] === "[" ? "del" : "ins", "", part.slice(2, -2)) : part);
  return make("div", tone && `changed ${tone}`, ...parts);
}

const changesSection = () =>
  report.changes.length ? make("section", "changes", make("h2", "", "What changed"), make("pre", "", ...report.changes.map(changeLine))) : "";

function drawGrid() {
  const about = ["ant eval", report.against ? `${report.sides[0]} against ${report.against}` : report.sides[0], report.startedAt];
  grid.append(
    make("header", "", make("div", "", make("h1", report.tone, report.headline), make("p", "quiet", about.join(DOT))), themeButton()),
    Object.assign(make("p", "alert red", "The link names a run that is not in this report."), { id: "lost" }),
    report.notes.length ? make("p", "alert", report.notes.join("\n")) : "",
    make("div", "overview", ...SIDES.map(rateCard), ...report.perRun.map(perRunCard)),
    casesSection(),
    changesSection(),
    make("section", "totals", make("dl", "", ...facts(report.facts))));
}

// A run beside its counterpart. Each is a column: `{ run, beside, data, trace }`.

function column(run, beside) {
  const data = document.getElementById(`data-${run.folder}`) && readData(run.folder);
  return { run, beside, data, trace: data && readTrace(data) };
}

function columnHead({ run }, chosen, beside) {
  const [, tone, word] = OUTCOMES[run.verdict];
  const others = cells(run.it, run.side, (other) => runAddress(other, run === chosen ? beside : chosen));
  [...others.children].find((cell) => cell.run === run).ariaCurrent = "true";
  return make("div", "",
    make("h2", "", runName(run), " ", badge(word, tone)),
    make("p", "quiet", [...run.figures, run.it.sides[run.side].passes].join(DOT)),
    others);
}

/** A link to the first call of each tool that any thread used in a turn. */
function toolLinks({ run, beside, trace }, turn) {
  const sent = trace?.lanes[0]?.entries.filter((entry) => entry.who === "you" && ["", "outcome:"].includes(entry.lead)) ?? [];
  const calls = trace?.calls.filter((call) => call.start >= sent[turn]?.start && !(call.start >= sent[turn + 1]?.start)) ?? [];
  return [...Map.groupBy(calls, (call) => call.name)].map(([name, made]) => {
    const call = made.find((it) => it.outcome === "failed") ?? made[0];
    const times = made.length > 1 ? ` \u00d7${made.length}` : "", outcome = call.outcome === "done" ? "" : ` (${call.outcome})`;
    return link(`tool-link ${toneOf(call)}`, runAddress(run, beside, { call: call.id }), make("bdi", "", name), times, outcome);
  });
}

function checkList({ run, beside }, checks) {
  return make("ul", "checks", ...checks.map((check) => checkLine(check, check.place && runAddress(run, beside, check.place))));
}

/** Under the turn's answer, a check need not name the turn, nor quote an answer that passed. */
function checksOfTurn({ checks }, turn) {
  return checks.filter((check) => check.turn === turn).map((check) => {
    const label = check.label.replace(`turn ${turn}: `, "");
    return { ...check, label, why: check.outcome === "pass" && label.startsWith("answer ") ? "" : check.why };
  });
}

function halves(columns, draw) {
  return make("div", "halves", ...columns.map((it) => {
    const half = make("div", "half", ...draw(it));
    if (columns.length > 1) half.dataset.side = sideName(it.run.side);
    return half;
  }));
}

function turnSection(it, columns, turn, turns) {
  // Results from before 0.3 hold no answers, and their runs had one turn.
  const answers = columns.map(({ run, trace }) => (run.answers.length || turns > 1 ? run.answers[turn] : trace?.answer.text));
  return make("section", "turn",
    make("h2", "", turns > 1 ? `Turn ${turn + 1} ` : "Message ", answers[0] && answers[0] === answers[1] ? badge("same answer", "dim") : ""),
    it.messages[turn] ? make("div", "asked", folded(it.messages[turn])) : "",
    halves(columns, (one) => {
      const answer = answers[columns.indexOf(one)];
      return [
        make("div", "tools", ...toolLinks(one, turn)),
        make("div", "answer", answer ? folded(answer) : make("span", "quiet", "No answer")),
        checkList(one, [...checksOfTurn(one.run, turn + 1), ...(turns > 1 ? [] : checksOfTurn(one.run, null))]),
      ];
    }));
}

function drawRun(run, beside) {
  const { it } = run, chosen = column(run, beside);
  const columns = [chosen, ...(beside ? [column(beside, run)] : [])].sort((one, other) => other.run.side - one.run.side);
  const turns = Math.max(1, it.messages.length, ...columns.map((one) => one.run.answers.length));
  const hasOwnChecks = turns > 1 && columns.some((one) => one.run.checks.some((check) => !check.turn));
  // In a conversation, the turn that failed can be far down the page.
  const own = columns.at(-1);
  const failed = turns > 1 ? own.run.checks.filter((check) => ["fail", "none"].includes(check.outcome)) : [];
  const missing = `This page has no trace of the run. Try: ant sessions trace ${run.folder}/export.jsonl`;
  runView.replaceChildren(
    link("back", "#", "\u2190 All cases"),
    make("header", "", make("h1", "", make("bdi", "", it.name), " ", badge(...it.status)), themeButton()),
    make("nav", "halves", ...columns.map((one) => columnHead(one, run, beside))),
    failed.length ? make("section", "", make("h2", "", "What went wrong"), checkList(own, failed)) : "",
    ...Array.from({ length: turns }, (_, turn) => turnSection(it, columns, turn, turns)),
    hasOwnChecks ? make("section", "", make("h2", "", "The whole session"), halves(columns, (one) => [checkList(one, checksOfTurn(one.run, null))])) : "",
    changesSection(),
    run.folder && !chosen.data ? make("p", "alert", missing) : "");
  return chosen.data && showTrace(traceView, { ...chosen.data, title: `Trace of ${runName(run).toLowerCase()}` });
}

let shown = {}, removeTrace;

function followAddress() {
  const address = readAddress(), side = Number(address.get("side") === "baseline"), previous = shown;
  const it = report.cases.find(({ name }) => name === address.get("case"));
  const run = address.has("run") ? it?.sides[side]?.runs[address.get("run") - 1] : it && tellingRun(it);
  const beside = run && (it.sides[1 - side]?.runs[address.get("beside") - 1] ?? counterpart(run));
  // The trace scrolls to its timeline when it opens an event, but the reader's place is at the check.
  const top = run?.it === previous.run?.it ? scrollY : 0;
  if (run) requestAnimationFrame(() => {
    scrollTo(0, top);
    const lines = [...runView.querySelectorAll(".half a")].filter((line) => line.hash === location.hash);
    lines[0]?.closest(".half").scrollIntoView({ block: "nearest" });
  });
  shown = { run, beside };
  document.getElementById("lost").hidden = Boolean(run) || !address.has("case");
  [grid.hidden, runView.hidden] = [Boolean(run), !run];
  if (run === previous.run && beside === previous.beside) return;
  removeTrace?.();
  removeTrace = run && drawRun(run, beside);
  if (!run) [...grid.querySelectorAll(".cell")].find((cell) => cell.run === previous.run)?.focus();
}

drawGrid();
followAddress();
addEventListener("popstate", followAddress);
