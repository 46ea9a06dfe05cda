// Draws the timeline: a lane of conditions, and one for each process with its slow requests, stalls, own work and events.

const lineHeights = { condition: 19, stall: 19, record: 9, event: 15 };

// A mark is { kind, classes, from, to, top, stall or row }, with from and to as positions.
const onAxis = ({ from, to }) => ({ from: positionOf(from), to: positionOf(to) });

// Stalls share a line unless they overlap.
function stallMarks(lane) {
  const atFault = new Set(lane.atFault?.map((i) => data.stalls[i]));
  const lineEnds = [];
  const marks = (lane.stalls ?? []).map((i) => data.stalls[i]).sort(earliestFirst).map((stall) => {
    let line = lineEnds.findIndex((end) => end <= stall.from);
    if (line < 0) line = lineEnds.length;
    lineEnds[line] = stall.to;
    const part = atFault.has(stall) ? "at-fault" : "waited";
    const top = line * lineHeights.stall;
    return { ...onAxis(stall), kind: "stall", classes: `${stall.colour} ${part}`, top, stall };
  });
  return { marks: marks.sort(longestFirst), height: lineEnds.length * lineHeights.stall };
}

const datedConditions = lists.conditions.rows.filter((row) => !row.undated);

// A condition's line is also kept free for its label, which may be wider than it is.
function conditionLane() {
  const labelShare = 1 / 7;
  const lineEnds = [];
  const marks = datedConditions.toSorted(earliestFirst).map((row) => {
    const { from, to } = onAxis(row);
    let line = lineEnds.findIndex((end) => end <= from);
    if (line < 0 && lineEnds.length >= usualConditionLines) line = lineEnds.indexOf(Math.min(...lineEnds));
    if (line < 0 || lineEnds[line] - (whole.to - whole.from) * labelShare > from) line = lineEnds.length;
    lineEnds[line] = to + (whole.to - whole.from) * labelShare;
    return rowMark(row, line * lineHeights.condition);
  });
  const height = lineEnds.length * lineHeights.condition;
  return { service: "Conditions", node: "", index: "conditions", bands: [], marks, height };
}

const usualConditionLines = 6;
const markedRecords = lists.records.rows.filter((row) => row.shape);
const rowMark = (row, top) => ({ ...onAxis(row), kind: row.shape, classes: row.colour, top, row });

// A process's own work shares a line unless work of another kind is close.
function recordMarks(rows, top) {
  const close = (whole.to - whole.from) / 100;
  const lines = []; // the name and the end of the last mark in each
  const marks = rows.toSorted(earliestFirst).map((row) => {
    const { from, to } = onAxis(row);
    let line = lines.findIndex(({ name, end }) => name === row.name && end + close > from);
    if (line < 0) line = lines.findIndex(({ end }) => end + close <= from);
    if (line < 0) line = lines.length;
    lines[line] = { name: row.name, end: Math.max(to, lines[line]?.end ?? to) };
    return rowMark(row, top + line * lineHeights.record);
  });
  return { marks: marks.sort(longestFirst), height: lines.length * lineHeights.record };
}

// A lane has its stalls, then its own work, then its events. Each group is sorted with the most
// important first, because a mark that would only cover an earlier one is not drawn.
function arrange(lane, index) {
  const inLane = (row) => row.lane === index;
  const stalls = stallMarks(lane);
  const records = recordMarks(markedRecords.filter(inLane), stalls.height);
  const events = costliestEvents.filter(inLane).map((row) => rowMark(row, stalls.height + records.height));
  const height = stalls.height + records.height + (events.length > 0 ? lineHeights.event : 0);
  return {
    ...lane,
    index,
    bands: lane.slow.map(([from, to]) => ({ ...onAxis({ from, to }), kind: "band", classes: "" })),
    marks: [...stalls.marks, ...records.marks, ...events],
    height: Math.max(height, lineHeights.stall),
  };
}

const lanes = [...(datedConditions.length > 0 ? [conditionLane()] : []), ...data.lanes.map(arrange)];
const markOfNode = new WeakMap();

// The requests that the search found, as marks by lane.
const hitMarks = onChange((query) => {
  const hits = data.lanes.map(() => []);
  if (!query.trim()) return hits;
  for (const row of search(query).requests) hits[row.lane]?.push({ ...onAxis(row), kind: "hit", classes: "" });
  return hits;
});

function markTitle({ stall, row, classes }, lane) {
  if (row?.kind === "event") return `${row.clock} ${processName(row)} ${row.detail}`;
  if (row?.kind === "condition") return `${withLength(row.name, row.length)} from ${row.clock}: ${row.detail}`;
  if (row) return `${withLength(row.name, row.length)} from ${row.clock}`;
  const part = classes.includes("at-fault") ? "was at fault" : "waited";
  return `${stallTitle(stall)} from ${stall.clock}; ${processName(lane)} ${part}`;
}

function markNode(mark, lane, left, size) {
  const node = el("span", `mark ${mark.kind} ${mark.classes}`);
  Object.assign(node.style, { left: `${left}px`, width: `${size}px` });
  if (mark.stall || mark.row) {
    node.style.top = `${mark.top}px`;
    node.title = markTitle(mark, lane);
  }
  markOfNode.set(node, mark);
  return node;
}

const letterWidth = 6.5;

// The names to try for a mark, longest first. In etcd's lanes "disk" is as clear as "etcd.disk".
function labelsOf({ stall, row, kind }) {
  if (kind === "flag") return [row.name];
  if (stall) return [stall.cause, stall.cause.split(".").at(-1)];
  return kind === "condition" ? [conditionLabel(row), row.cause, row.cause.split(".").at(-1)] : [];
}

// Writes each mark's name inside it or else after it, where that covers no other mark of its line.
function labelMarks(drawnMarks, width) {
  for (const { node, mark, left, size } of drawnMarks) {
    const later = drawnMarks.filter((other) => other.mark.top === mark.top && other.left > left);
    const limit = Math.min(width, ...later.map((other) => other.left));
    const fitting = (from, to) => labelsOf(mark).find((label) => from + label.length * letterWidth + 6 <= to);
    const start = Math.max(left, 0);
    const inside = mark.kind !== "flag" && fitting(start, Math.min(left + size, width));
    const after = mark.kind === "flag" ? left + 8 : left + size;
    const text = inside || fitting(after, limit);
    if (!text) continue;
    const label = el("span", inside ? "inside" : "", text);
    if (inside) label.style.left = `${start - left + 3}px`;
    node.append(label);
  }
}

function laneNode(lane, { view, width, x }, open) {
  const { index } = lane;
  const [ground, marks] = [el("div", "ground"), el("div", "marks")];
  const taken = new Map(); // the widest mark at each spot
  const labelled = [];
  for (const mark of [...lane.bands, ...(hitMarks(state.q)[index] ?? []), ...lane.marks]) {
    if (mark.to < view.from || mark.from > view.to) continue;
    const left = Math.max(x(mark.from), -12);
    const size = Math.max(Math.min(x(mark.to), width + 12) - left, mark.stall ? 5 : 3);
    const isChosen = mark.stall ? mark.stall.number === state.stall : mark.row !== undefined && mark.row === open;
    const spot = `${mark.kind} ${mark.top} ${Math.round(left / (mark.kind === "flag" ? 8 : 3))}`;
    if (taken.get(spot) >= size && !isChosen) continue;
    taken.set(spot, size);
    const node = markNode(mark, lane, left, size);
    node.classList.toggle("chosen", isChosen);
    // The first mark is the most important, so it goes on top.
    (mark.stall || mark.row ? marks : ground).prepend(node);
    if (labelsOf(mark).length > 0) labelled.push({ node, mark, left, size });
  }
  labelMarks(labelled, width);
  if (open?.lane === index && !open.shape) {
    const { from, to } = onAxis(open);
    const left = Math.max(x(from), -12);
    const size = Math.max(Math.min(x(to), width + 12) - left, 3);
    const isInView = to >= view.from && from <= view.to;
    if (isInView) marks.append(markNode({ kind: "request", classes: "chosen" }, lane, left, size));
  }
  const node = el("div", "lane", ground, marks);
  node.dataset.lane = index;
  node.style.setProperty("--height", `${lane.height}px`);
  return node;
}

function drawAxis({ view, width, x }) {
  fill($("ticks"), ...ticksOf(view, width).map(({ position, date, time }) => {
    const node = el("span", "", manyDays && el("b", "", date), time);
    node.style.left = `${x(position)}px`;
    return node;
  }));
  fill($("folds"), ...folds.map((fold, i) => {
    const [left, right] = [Math.max(x(foldPositions[i]), -1), Math.min(x(foldPositions[i] + foldSize), width + 1)];
    if (left > right) return null;
    const node = el("span", "fold", right - left >= 12 && el("span", "", fold.length));
    node.title = `${fold.length} in which nothing slow was logged`;
    Object.assign(node.style, { left: `${left}px`, width: `${right - left}px` });
    return node;
  }));
}

// The cursor runs through all lanes, to show what else went on during the open row.
function drawCursor({ width, x }, open) {
  $("cursor").hidden = !open || open.undated;
  if ($("cursor").hidden) return;
  const [left, right] = [open.from, open.to].map((instant) => clamp(x(positionOf(instant)), -9, width + 9));
  Object.assign($("cursor").style, { left: `${left}px`, width: `${right - left}px` });
}

function drawTimeline() {
  const view = currentView();
  const width = $("plot").clientWidth;
  const frame = { view, width, x: (position) => ((position - view.from) / (view.to - view.from)) * width };
  const open = openRow();
  drawAxis(frame);
  drawCursor(frame, open);
  fill($("lanes"), ...lanes.map((lane) => laneNode(lane, frame, open)));
  // Not disabled, which would drop the focus.
  $("zoom-out").ariaDisabled = $("zoom-all").ariaDisabled = view === whole;
  $("zoom-stall").textContent = `Zoom to ${state.stall || !open ? "stall" : open.kind}`;
  $("zoom-stall").ariaDisabled = !state.stall && !open;
  $("hit-key").hidden = !state.q.trim();
}

function drawLegend() {
  const key = (classes, ...label) => el("span", "", el("span", `key ${classes}`), ...label);
  const firstOfEach = (items, name) => [...new Map(items.map((item) => [item[name], item])).values()];
  const searchFor = (list, name) => nameLink(name, addressOf({ list, q: term("name", name) }));
  const causes = firstOfEach([...data.stalls, ...lists.conditions.rows], "cause");
  const hasFault = lanes.some((lane) => lane.atFault);
  const keys = [
    ...[...Map.groupBy(causes, (item) => item.colour)].map(([colour, items]) =>
      key(`stall cause ${colour}`, items.map((item) => item.cause).sort().join(", "))),
    datedConditions.length > 0 && key("condition ink", "condition"),
    hasFault && key("stall at-fault ink", "at fault"),
    data.stalls.length > 0 && key("stall waited ink", "waited"),
    ...firstOfEach(markedRecords, "name").map((row) =>
      key(`${row.shape} ${row.colour}`, searchFor("records", row.name))),
    costliestEvents.length > 0 && key("flag red", nameLink("event", addressOf({ list: "events" }))),
    key("band", "slow requests"),
    Object.assign(key("hit", "found"), { id: "hit-key" }),
    key("request", "open below"),
    folds.length > 0 && key("fold", "quiet time, folded"),
  ];
  $("legend").prepend(...keys.filter(Boolean));
}

function setUpTimeline() {
  $("timeline").classList.toggle("dated", manyDays);
  fill($("names"), ...lanes.map((lane) => {
    const node = el("div", "lane", cell("", lane.service), cell("faint tail", el("bdi", "", hostName(lane.node))));
    node.style.setProperty("--height", `${lane.height}px`);
    return node;
  }));
  drawLegend();
  new ResizeObserver(() => requestAnimationFrame(drawTimeline)).observe($("plot"));
}

