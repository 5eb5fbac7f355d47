// A row of bars for each thread. Only what is in view is drawn, and slivers as one, so a large session stays quick.

const TICK_STEPS = [0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 21600, 86400];
const MOST_STACKED = 4;
// In pixels: bars too thin to click are drawn as one for each cell.
const SLIVER = 3, CELL = 16;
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

class Timeline {
  painters = new Map();
  rows = new Map();
  visible = new Set();
  // The share of the track that is scrolled off to the left, which must outlast a change of width.
  scrolled = 0;

  constructor(view) {
    const { times } = view.trace.axis, [scroller, body] = ["scroller", "timeline"].map(view.part);
    Object.assign(this, view.trace.axis, { view, scroller, body });
    this.breaks = times.slice(1, -1).flatMap((time, index) => (index % 2 ? [] : [[time, times[index + 2]]]));
    this.inView = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        this.visible[isIntersecting ? "add" : "delete"](target);
        if (isIntersecting) this.paint(target);
      }
    }, { root: scroller, rootMargin: "300px" });
    this.head = [this.row("ruler", [], () => this.ticks()), this.row("waited", ["Waited on"], () => this.waits())];
    for (const group of view.trace.groups) {
      if (group.run) this.rows.set(group, this.runRows(group));
      for (const lane of group.lanes) this.rows.set(lane, this.laneRow(lane));
    }
    new ResizeObserver(() => this.fit()).observe(body);
    scroller.onscroll = () => this.noteScroll();
    body.onkeydown = (event) => this.move(event);
    view.part("zoom").oninput = (event) => this.zoom(event.target.valueAsNumber);
  }

  /** From 0 to 1 across the track. */
  position(time) {
    const { times, positions } = this;
    const found = times.findIndex((knot) => knot > time), index = found < 0 ? times.length - 1 : Math.max(found, 1);
    const share = (time - times[index - 1]) / (times[index] - times[index - 1]) || 0;
    return positions[index - 1] + (positions[index] - positions[index - 1]) * share;
  }

  /** Within a screen of what is in view. */
  isNear = (left, right) => right >= this.paintedAt - this.screen && left <= this.paintedAt + 2 * this.screen;

  placed(className, start, end, ...children) {
    const node = make("div", className, ...children), least = className.includes("open") ? 12 : 5;
    node.style.left = `min(${this.position(start) * 100}%, 100% - ${least}px)`;
    if (end > start) node.style.width = `${(this.position(end) - this.position(start)) * 100}%`;
    return node;
  }

  band(tone, start, end, text) {
    const node = this.placed(`band ${tone}`, start, end, make("bdi", "", text));
    return Object.assign(node, { title: text + DOT + duration(end - start) });
  }

  row(className, words, paint, onClick) {
    const label = onClick ? button("label", onClick, ...words) : make("div", "label", ...words);
    const row = make("div", `row ${className}`, label, make("div", "track"));
    this.painters.set(row, paint);
    this.inView.observe(row);
    return row;
  }

  runRows({ run, lanes }) {
    const tone = { error: "failed", completed: "workflow", open: "workflow" }[run.result] ?? "dim";
    const words = (name, seconds) => [nameNode(name), make("span", "quiet", duration(seconds))];
    const whole = () => [this.band(tone, run.start, run.end, `${count(lanes.length, "thread")}, ${run.result}`)];
    const phases = [...Map.groupBy(run.phases, (phase) => phase[2])].map(([name, visits]) => {
      const seconds = visits.reduce((sum, [start, end]) => sum + end - start, 0);
      return this.row("phase child", words(`Phase: ${name}`, seconds), () => visits.map((it) => this.band(tone, ...it)));
    });
    return [this.row("run", words(run.name, run.end - run.start), whole), ...phases];
  }

  laneRow(lane) {
    const waits = lane.bars.some((bar) => bar.outcome.startsWith("waiting"));
    const dot = Object.assign(make("span", `dot ${waits ? "yellow" : "red"}`), { title: waits ? "waiting" : "has errors" });
    const words = [nameNode(lane.label), waits || lane.by.errors ? dot : "", make("span", "quiet")];
    const className = lane === this.view.trace.lanes[0] ? "lane" : "lane child";
    const row = this.row(className, words, () => this.bars(lane), () => this.view.open({ lane }));
    row.firstChild.tabIndex = -1;
    stack(lane.spans);
    return row;
  }

  * ticks() {
    const { times, pixels } = this, idle = this.breaks.reduce((sum, [start, end]) => sum + end - start, 0);
    const wanted = ((times.at(-1) - idle) * 70) / pixels;
    const step = TICK_STEPS.find((it) => it >= wanted) ?? Math.ceil(wanted / 86400) * 86400;
    let previous = -Infinity;
    for (let index = 0; index < times.length; index += 2) {
      for (let multiple = Math.ceil(times[index] / step); multiple * step <= times[index + 1]; multiple++) {
        const time = Number((multiple * step).toFixed(2)), left = this.position(time) * pixels;
        if (left - previous < 60 || left > pixels - 40) continue;
        previous = left;
        const parts = [[Math.floor(time / 3600), "h"], [Math.floor(time / 60) % 60, "m"], [+(time % 60).toFixed(2), "s"]];
        yield this.placed("tick", time, time, parts.filter(([amount]) => amount).map((it) => it.join("")).join("") || "0s");
      }
    }
  }

  * waits() {
    let reached = -1;
    for (const [start, end, number, name] of this.view.trace.waits) {
      const right = this.position(end), lane = this.view.trace.lanes[number];
      if (right * this.pixels - reached < 2 || !this.isNear(this.position(start), right)) continue;
      reached = right * this.pixels;
      const onclick = lane && (() => this.view.open(placeAtTime(lane, start)));
      yield Object.assign(this.band(lane ? "model" : "other", start, end, name), { onclick });
    }
  }

  * bars(lane) {
    for (const span of lane.spans) if (!span.outcome) yield this.placed("span other", span.start, span.end);
    const near = lane.bars.filter((bar) => {
      bar.extent ??= [this.position(bar.start), this.position(bar.end)];
      return bar === this.chosen || this.isNear(...bar.extent);
    });
    const cells = Map.groupBy(near, (bar) => {
      const left = bar.extent[0] * this.pixels, isSliver = bar.extent[1] * this.pixels - left < SLIVER;
      return isSliver && bar !== this.chosen ? Math.floor(left / CELL) + this.classOf(bar) + bar.level : bar;
    });
    for (const bars of cells.values()) yield this.bar(bars);
  }

  classOf(bar) {
    const state = bar === this.chosen ? "chosen" : this.matches?.has(bar) === false ? "unmatched" : "";
    return `span ${bar.activity} ${toneOf(bar)} ${state}`;
  }

  /** Where it stands for several, it opens the slowest. */
  bar(bars) {
    const [bar] = bars.toSorted(bySlowest), more = bars.length - 1;
    const node = this.placed(this.classOf(bar), bars[0].start, bars.at(-1).end);
    // Calls take only the lower half then, or they would hide the requests between them.
    const [level, levels] = more && bar.levels === 1 ? [1, 2] : [bar.level, bar.levels];
    if (levels > 1) {
      Object.assign(node.style, { top: `${5 + (18 * level) / levels}px`, height: `${18 / levels}px` });
    }
    const words = [titleOf(bar), bar.text ?? duration(bar.end - bar.start), bar.outcome];
    const title = words.join(DOT) + (more ? `, and ${more} more` : "");
    return Object.assign(node, { title, role: "button", tabIndex: -1, onclick: () => this.view.open(placeOf(bar)) });
  }

  paint(row) {
    const track = row.lastChild, hadFocus = track.contains(document.activeElement), nodes = new DocumentFragment();
    for (const node of this.painters.get(row)()) nodes.append(node);
    for (const [start, end] of this.breaks) nodes.append(this.placed("break", start, end));
    track.replaceChildren(nodes);
    if (hadFocus) track.querySelector(".chosen")?.focus({ preventScroll: true });
  }

  repaint() {
    this.paintedAt = this.scrolled;
    for (const row of this.visible) if (row.isConnected) this.paint(row);
  }

  trackWidth = () => this.head[0].lastChild.offsetWidth;

  /** Keeps the same stretch of time in view when the width changes, as it does when the panel opens. */
  fit() {
    const pixels = this.trackWidth();
    if (!pixels || pixels === this.pixels) return;
    this.pixels = pixels;
    this.screen = 1 / (this.body.style.getPropertyValue("--zoom") || 1);
    this.scroller.scrollLeft = this.scrolled * pixels;
    this.repaint();
  }

  noteScroll() {
    if (this.trackWidth() !== this.pixels) return;
    this.scrolled = this.scroller.scrollLeft / this.pixels;
    if (Math.abs(this.scrolled - this.paintedAt) > this.screen / 2) this.repaint();
  }

  /** About the marked bar if it is in view, or else about the middle. */
  zoom(level) {
    const screen = 2 ** -level, share = (this.position(this.chosen?.start) - this.scrolled) / this.screen;
    const fixed = this.chosen && share >= 0 && share <= 1 ? share : 0.5;
    this.scrolled = Math.min(Math.max(this.scrolled + fixed * (this.screen - screen), 0), 1 - screen);
    this.body.style.setProperty("--zoom", 2 ** level);
    this.fit();
  }

  /** Shows these lanes: under their workflow runs, or else by a `measure`. Bars not among any `matches` fade. */
  arrange(lanes, measure, matches) {
    const { groups, agentHeadings } = this.view.trace, kept = new Set(lanes);
    const grouped = groups.flatMap((group) => {
      const members = group.lanes.filter((lane) => kept.has(lane));
      return group.run && (members.length || !(matches || group.lanes.length)) ? [group, ...members] : members;
    });
    this.matches = matches;
    this.lanes = measure ? ranked(lanes, measure) : lanes;
    for (const lane of lanes) {
      this.rows.get(lane).firstChild.lastChild.textContent = lane.cells[agentHeadings.indexOf(measure || "time")];
    }
    this.body.replaceChildren(...this.head, ...(measure ? this.lanes : grouped).flatMap((it) => this.rows.get(it)));
    this.scroller.scrollTop = 0;
    this.setTabStop(this.lanes[0]);
    this.fit();
    this.repaint();
  }

  /** The whole timeline is one stop for Tab. */
  setTabStop(lane) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    this.tabStop = this.rows.get(lane)?.firstChild;
    if (this.tabStop) this.tabStop.tabIndex = 0;
  }

  /** The marked bar, or else the marked lane's label. */
  get cursor() {
    const row = this.rows.get(this.lane);
    return row?.querySelector(".chosen") ?? row?.firstChild;
  }

  mark(lane, bar) {
    const [before, row] = [this.lane, lane].map((it) => this.rows.get(it));
    [this.lane, this.chosen] = [lane, bar];
    before?.classList.remove("chosen");
    row.classList.add("chosen");
    if (before) this.paint(before);
    this.paint(row);
    if (row.isConnected) this.setTabStop(lane);
  }

  /** Scrolls to what is marked, unless some of it is in view. */
  reveal() {
    const [left, right] = this.chosen?.extent ?? [0, 1];
    if (right < this.scrolled || left > this.scrolled + this.screen) {
      this.scroller.scrollLeft = (left - this.screen / 3) * this.pixels;
    }
    const { scrollLeft } = this.scroller;
    this.rows.get(this.lane).scrollIntoView({ block: "nearest" });
    this.scroller.scrollLeft = scrollLeft;
    this.noteScroll();
  }

  move(event) {
    const index = this.lanes.findIndex((it) => this.rows.get(it).contains(event.target)), lane = this.lanes[index];
    if (!lane || event.altKey || event.metaKey || event.ctrlKey) return;
    const isOnBar = event.target.matches(".span"), bar = isOnBar ? lane.bars.indexOf(this.chosen) : -1;
    const down = { ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: this.lanes.length - 1 }[event.key];
    const along = { ArrowLeft: bar - 1, ArrowRight: Math.min(bar + 1, lane.bars.length - 1) }[event.key];
    if (isOnBar && ["Enter", " "].includes(event.key)) event.target.click();
    else if (down !== undefined || along !== undefined) {
      this.mark(this.lanes[down] ?? lane, lane.bars[along]);
      this.reveal();
      this.cursor.focus({ preventScroll: true });
    } else return;
    event.preventDefault();
  }
}
