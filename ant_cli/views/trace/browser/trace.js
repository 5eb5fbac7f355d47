// A trace in an element. It shows what the address says, so a link and Back bring the same view.

class TraceView {
  place = {};

  constructor(root, data) {
    Object.assign(this, { root, trace: readTrace(data), part: (id) => root.querySelector(`#${id}`) });
    const { part } = this;
    drawSummary(this);
    this.timeline = new Timeline(this);
    part("work").hidden = !this.trace.lanes.some((lane) => lane.spans.length || lane.entries.length);
    part("theme").onclick = switchTheme;
    part("close").onclick = () => this.open({});
    part("agent").onclick = () => this.showAgent("");
    part("order").onchange = (event) => this.refine({ order: event.target.value });
    part("search").oninput = (event) => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.refine({ q: event.target.value }), 100);
    };
  }

  followAddress() {
    this.filter();
    this.show(placeIn(this.trace, readAddress()));
  }

  refine(changes) {
    writeAddress(changes, false);
    this.filter();
  }

  showAgent(agent) {
    this.refine({ agent });
    this.part("work").scrollIntoView({ block: "nearest" });
    this.timeline.tabStop?.focus({ preventScroll: true });
  }

  filter() {
    const address = readAddress(), [query, agent, order] = ["q", "agent", "order"].map((key) => address.get(key) ?? "");
    const filters = JSON.stringify([query, agent, order]), { part } = this;
    if (filters === this.filters) return;
    this.filters = filters;
    this.pattern = patternFor(query.trim().slice(0, 1000));
    part("search").value = query;
    part("order").value = order;
    part("order").value ||= "";
    Object.assign(part("agent"), { textContent: `Only ${agent} \u00d7`, hidden: !agent });
    drawAgents(this, part("order").value);
    drawSearch(this, agent, part("order").value);
  }

  /** Only opening and closing are steps in the history, so that one Back closes the panel. */
  open(place) {
    writeAddress(addressOf(place), !place.lane !== !this.place.lane);
    this.show(place);
  }

  closeOnTimeline() {
    this.opener = null;
    if (!this.timeline.lanes.includes(this.place.lane)) this.refine({ q: "", agent: "" });
    this.open({});
    this.timeline.reveal();
  }

  closeOnSlowest(rank) {
    const section = this.part("slowest"), rows = section.getElementsByClassName("item");
    while (!rows[rank]) section.querySelector(".more").click();
    this.opener = rows[rank];
    this.opener.classList.add("chosen");
    this.open({});
  }

  show(place) {
    const { timeline, part } = this, { lane, item, at } = place, focused = document.activeElement;
    if (!lane && !this.place.lane) return;
    this.place = place;
    // Bars are drawn anew, so focus goes back to the timeline's cursor and not to the bar that had it.
    if (lane && !part("panel").contains(focused)) this.opener = focused.matches(".item, a") ? focused : null;
    // Text wraps differently beside the panel, which must not move what was clicked.
    const anchor = this.opener ?? part("scroller"), { top } = anchor.getBoundingClientRect();
    part("panel").hidden = !lane;
    this.root.classList.toggle("with-panel", Boolean(lane));
    timeline.fit();
    scrollBy(0, anchor.getBoundingClientRect().top - top);
    if (!lane) {
      (this.opener?.isConnected ? this.opener : timeline.cursor).focus({ preventScroll: !this.opener });
      return;
    }
    timeline.mark(lane, item ?? (at?.activity && at));
    timeline.reveal();
    for (const row of this.root.querySelectorAll(".item, tr")) {
      const isChosen = row.place?.lane === lane && (row.place.item ?? row.place.at) === (item ?? at);
      row.classList.toggle("chosen", isChosen || row.agent === lane.agent);
    }
    fillPanel(this, place);
  }

  pressed(event) {
    if (event.key === "Escape" && this.place.lane) this.open({});
    else if (event.key === "/" && !event.target.matches("input, textarea")) {
      if (this.place.lane) this.open({});
      this.part("search").focus();
    } else return;
    event.preventDefault();
  }
}

/** Draws a trace in place of the element's content. The function that it returns takes the trace away. */
function showTrace(element, data) {
  element.replaceChildren(document.getElementById("trace-template").content.cloneNode(true));
  const view = new TraceView(element.firstElementChild, data), listening = new AbortController();
  view.followAddress();
  addEventListener("popstate", () => view.followAddress(), { signal: listening.signal });
  addEventListener("keydown", (event) => view.pressed(event), { signal: listening.signal });
  return () => {
    listening.abort();
    clearTimeout(view.typing);
    view.root.remove();
  };
}
