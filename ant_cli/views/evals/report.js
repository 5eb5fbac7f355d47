// The grid of cases by runs, or one run. The address says which: `#run=CASE.SIDE.RUN`.
// Side 1 is the baseline. It is drawn first, so that everything reads from before to after.

const report = readData("report");
const [grid, runView, traceView] = ["report", "run", "trace"].map((id) => document.getElementById(id));
const OUTCOMES = {
  pass: ["\u2713", "green", "passed"],
  fail: ["\u2717", "red", "failed"],
  none: ["?", "yellow", "no verdict"],
  skipped: ["\u2013", "dim", "skipped"],
};
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const badge = (word, tone) => make("span", `badge ${tone}`, word);
const link = (className, href, ...children) => Object.assign(make("a", className, ...children), { href });

function rateCard(rate, side) {
  const scale = make("div", "scale"), decided = rate.passed + rate.failed;
  if (decided) {
    const [low, high] = rate.interval, band = make("i", "band"), point = make("i", "point");
    Object.assign(band.style, { left: `${low * 100}%`, width: `${(high - low) * 100}%` });
    point.style.left = `${rate.pass_rate * 100}%`;
    scale.append(band, point);
  }
  const undecided = rate.no_verdict ? `\n${rate.no_verdict} with no verdict, not counted` : "";
  const passed = decided ? `${rate.passed} of ${count(decided, "case")} passed` : "no case has a verdict";
  return make("section", `rate side-${side}`,
    make("h2", "", capital(report.sides[side])),
    make("p", "", make("b", "", rate.percent), passed),
    scale,
    make("p", "quiet said", decided ? `95% interval: ${rate.range}${undecided}` : ""));
}

function cells(it, index, side) {
  const attempts = it.sides[side], holder = make("div", "cells");
  holder.dataset.side = report.sides.length > 1 ? capital(report.sides[side]) : "Runs";
  if (!attempts) holder.append(make("span", "quiet", "not run"));
  attempts?.runs.forEach((run, number) => {
    const [glyph, tone, word] = OUTCOMES[run.verdict], key = `${index}.${side}.${number}`;
    const cell = link(`cell ${tone}`, `#run=${key}`, glyph);
    cell.dataset.run = key;
    cell.title = cell.ariaLabel = `${capital(report.sides[side])}, run ${number + 1}: ${word} ${run.cost}`;
    if (number === attempts.first) holder.append(make("span", "quiet", "then"));
    holder.append(cell);
  });
  return holder;
}

function checkLine([outcome, label, why]) {
  const [glyph, tone, word] = OUTCOMES[outcome];
  const mark = Object.assign(make("span", "glyph", glyph), { title: word, ariaLabel: word, role: "img" });
  return make("li", tone, mark, make("div", "", make("bdi", "", label), make("p", "quiet", why)));
}

function figure(text, index) {
  const [now, before] = text.split(" \u2192 ").reverse();
  const node = make("div", "figure", before ? make("span", "quiet", `${before} \u2192 `) : "", now);
  node.dataset.name = ["Cost", "Time", "Calls"][index];
  return node;
}

function caseRow(it, index) {
  return make("div", "case",
    make("div", "title", make("bdi", "", it.name), make("p", "quiet", it.message.slice(0, 200))),
    make("div", "standing", badge(...it.standing)),
    ...report.sides.map((_, side) => cells(it, index, side)).reverse(),
    ...it.figures.map(figure),
    it.faults.length ? make("ul", "checks", ...it.faults.map(checkLine)) : "");
}

function changeLine(line) {
  const tone = { "+": "green", "-": "red", "~": "yellow", "!": "red" }[line[0]] ?? "";
  const parts = line.split(/(\[-.*?-\]|\{\+.*?\+\})/).map((part, index) =>
    index % 2 ? make(part[0] === "[" ? "del" : "ins", "", part.slice(2, -2)) : part);
  return make("div", tone && `changed ${tone}`, ...parts);
}

function drawGrid() {
  const rows = report.cases.map(caseRow), isLong = rows.length > 12;
  const headings = ["Case", "Verdict", ...(report.sides.length > 1 ? report.sides.map(capital).reverse() : ["Runs"])];
  const filter = Object.assign(make("input"), { type: "search", placeholder: "Filter", ariaLabel: "Filter the cases" });
  filter.oninput = () => rows.forEach((row) => {
    row.hidden = !row.textContent.toLowerCase().includes(filter.value.trim().toLowerCase());
  });
  const theme = Object.assign(button("", switchTheme, "\u25d0"), { title: "Light or dark", ariaLabel: "Light or dark" });
  const about = ["ant eval", report.against ? `${report.sides[0]} against ${report.against}` : report.sides[0], report.startedAt];
  grid.append(
    make("header", "", make("div", "", make("h1", report.tone, report.headline), make("p", "quiet", about.join(DOT))), theme),
    report.notes.length ? make("p", "alert", report.notes.join("\n")) : "",
    make("div", "overview", ...report.rates.map(rateCard).reverse(), make("section", "", make("dl", "", ...facts(report.facts)))),
    make("section", "",
      make("header", "", make("h2", "", count(rows.length, "case")), isLong ? filter : ""),
      make("div", `cases sides-${report.sides.length}`,
        make("div", "case headings", ...headings.map((it) => make("div", "", it)), ...["Cost", "Time", "Calls"].map(figure)),
        ...rows),
      make("p", "quiet", "Each square is a run: open it for its checks, answer and trace. Cost, time and calls are means for a run.")),
    report.changes.length ? make("section", "", make("h2", "", "What changed"), make("pre", "", ...report.changes.map(changeLine))) : "");
}

function drawRun(key) {
  const [index, side, number] = key.split(".").map(Number);
  const it = report.cases[index], run = it?.sides[side]?.runs[number];
  if (!run) return false;
  const [, tone, word] = OUTCOMES[run.verdict], others = report.sides.map((_, other) => cells(it, index, other));
  others[side].querySelectorAll("a")[number].ariaCurrent = "page";
  const hasTrace = run.folder && document.getElementById(`data-${run.folder}`);
  runView.replaceChildren(
    link("back", "#", "\u2190 All cases"),
    make("header", "",
      make("div", "",
        make("h1", "", make("bdi", "", it.name), " ", badge(word, tone)),
        make("p", "quiet", `${capital(report.sides[side])}, run ${number + 1}${DOT}${it.sides[side].passes}`)),
      make("nav", "", ...others.reverse())),
    make("div", "halves",
      make("section", "", make("h2", "", "Checks"), make("ul", "checks", ...run.checks.map(checkLine))),
      make("section", "", make("h2", "", "Message"), folded(it.message))),
    run.folder && !hasTrace ? make("p", "alert", `This page has no trace of the run. Try: ant sessions trace ${run.folder}/export.jsonl`) : "");
  if (hasTrace) removeTrace = showTrace(traceView, readData(run.folder));
  return true;
}

let shownKey, removeTrace;

function followAddress() {
  const key = readAddress().get("run") ?? "", previous = shownKey;
  if (key === shownKey) return;
  shownKey = key;
  removeTrace?.();
  removeTrace = null;
  grid.hidden = true;
  runView.hidden = false;
  const isRun = drawRun(key);
  grid.hidden = isRun;
  runView.hidden = !isRun;
  if (isRun) scrollTo(0, 0);
  else grid.querySelector(`[data-run="${CSS.escape(previous ?? "")}"]`)?.focus();
}

drawGrid();
followAddress();
addEventListener("popstate", followAddress);
