// The address holds what is open and what is searched for: `#call=ID&q=TEXT`. It names things only by their ids,
// and keeps the parameters of the page around the trace.

const PLACE_KEYS = ["call", "approval", "event", "thread", "at"];

const readAddress = () => new URLSearchParams(location.hash.slice(1));

function writeAddress(changes, isStep) {
  const address = readAddress();
  for (const [key, value] of Object.entries(changes)) {
    if (value) address.set(key, value);
    else address.delete(key);
  }
  const url = Object.assign(new URL(location), { hash: address });
  history[isStep ? "pushState" : "replaceState"](null, "", url);
}

const keyOf = (item) => (!isCall(item) ? "event" : item.lane.calls.get(item.id) === item ? "call" : "approval");

/** A place is a `lane`'s transcript, perhaps `at` an item, or an `item` on its own. */
function addressOf({ lane, item, at }) {
  const none = Object.fromEntries(PLACE_KEYS.map((key) => [key, ""]));
  return item ? { ...none, [keyOf(item)]: item.id } : { ...none, thread: lane?.id, at: at?.id };
}

function placeIn(trace, address) {
  const lane = trace.lanes.find((it) => it.id === address.get("thread"));
  if (lane) return { lane, at: lane.transcript.find((item) => item.id === address.get("at")) };
  const key = PLACE_KEYS.find((it) => address.has(it)), id = address.get(key);
  const item = key && trace.lanes.flatMap((it) => it.bars).find((it) => it.id === id && keyOf(it) === key);
  return { lane: item?.lane, item };
}

/** A message has no panel of its own: it is shown among its neighbours. */
const placeOf = (item) => ({ lane: item.lane, [item.activity ? "item" : "at"]: item });
const placeAtTime = (lane, time) => ({ lane, at: lane.transcript.find((item) => item.end >= time) });
