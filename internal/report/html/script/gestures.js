// Moves the timeline, and chooses on it, by mouse, finger and keys.

const pixelOf = (event) => event.clientX - $("plot").getBoundingClientRect().left;
const positionAt = (pixel, view = currentView()) => view.from + (pixel / $("plot").clientWidth) * (view.to - view.from);

// The stall that is chosen, or else the row that is open.
const subject = () => chosenStall() ?? openRow();

function zoomAround(factor, around, series) {
  const { from, to } = currentView();
  go(viewing(around - (around - from) * factor, around + (to - around) * factor), series);
}

// Zooms on what is chosen if that is in view, so that it stays there.
function zoomBy(factor) {
  const view = currentView();
  const inView = ({ from, to }) => to >= view.from && from <= view.to;
  const target = [subject(), openRow()].filter(Boolean).map(onAxis).find(inView) ?? view;
  const middle = (Math.max(target.from, view.from) + Math.min(target.to, view.to)) / 2;
  const half = ((view.to - view.from) * factor) / 2;
  go(viewing(middle - half, middle + half), "zoom");
}

function zoomToSubject() {
  if (!subject()) return;
  const { from, to } = onAxis(subject());
  const around = to > from ? (to - from) / 2 : 5 * second;
  go(viewing(from - around, to + around));
}

function pan(share) {
  const { from, to } = currentView();
  go(viewing(from + (to - from) * share, to + (to - from) * share), "pan");
}

// The part of the state that moves the view to a stall or a row, if that is out of sight.
function bringingIntoView(item) {
  const [view, { from, to }] = [currentView(), onAxis(item)];
  if (to >= view.from && from <= view.to) return {};
  const half = (view.to - view.from) / 2;
  return viewing((from + to) / 2 - half, (from + to) / 2 + half);
}

// A band stands for many requests, of which the longest under the pointer is opened.
function chooseInBand(lane, pixel) {
  const [from, to] = [instantAt(positionAt(pixel - 4)), instantAt(positionAt(pixel + 4))];
  const isThere = (row) => row.lane === lane && row.from <= to && row.to >= from;
  const row = search(state.q).requests.find(isThere) ?? lists.requests.rows.find(isThere);
  if (row) openFromTimeline(row);
  if (row || lists.requests.rows.length === lists.requests.all) return;
  go({ open: "left-out", span: 0 });
  drawn.then(revealDetail);
}

function openFromTimeline(row) {
  const q = parseSearch(state.q)(row) ? state.q : "";
  const isListed = q === state.q && Object.values(shownRows()).some((rows) => rows.includes(row));
  go({ ...(isListed ? {} : homeOf(row)), q, open: row.id, span: 0 });
  drawn.then(revealDetail);
}

function openStallFromTimeline(stall) {
  go({ stall: stall.number, list: "", ...nothingOpen });
  $("facts").firstChild.scrollIntoView({ block: "nearest" });
}

function chooseMark({ mark, lane, start }) {
  if (mark?.stall) openStallFromTimeline(mark.stall);
  else if (mark?.row) openFromTimeline(mark.row);
  else if (mark) chooseInBand(lane, start);
}

// A mouse drags out a stretch to zoom to. A finger, or a mouse with Shift, drags the view, and two fingers pinch it.
function listenToPointers(plot) {
  const presses = new Map(); // by pointer
  const slack = 6; // pixels that a click may slip
  let dragged = false;

  // Each pointer keeps hold of the position that is under it now.
  const takeHold = () => presses.forEach((press) => (press.holds = positionAt(press.pixel)));
  const follow = () => {
    const [a, b] = presses.values();
    const view = currentView();
    const pinched = b && Math.abs(b.pixel - a.pixel) > slack;
    const [positions, pixels] = pinched
      ? [b.holds - a.holds, b.pixel - a.pixel]
      : [view.to - view.from, plot.clientWidth];
    const perPixel = Math.abs(positions / pixels);
    const from = a.holds - a.pixel * perPixel;
    go(viewing(from, from + plot.clientWidth * perPixel), "pan");
  };
  const release = (event) => {
    presses.delete(event.pointerId);
    takeHold();
    $("brush").hidden = true;
  };

  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    dragged = presses.size > 0;
    presses.set(event.pointerId, {
      start: pixelOf(event),
      pixel: pixelOf(event),
      pans: event.pointerType !== "mouse" || event.shiftKey,
      mark: markOfNode.get(event.target.closest(".mark")),
      lane: Number(event.target.closest(".lane")?.dataset.lane),
    });
    takeHold();
    plot.setPointerCapture(event.pointerId);
    $("timeline").focus({ preventScroll: true, focusVisible: false });
  });
  plot.addEventListener("pointermove", (event) => {
    const press = presses.get(event.pointerId);
    if (!press) return;
    press.pixel = pixelOf(event);
    const size = Math.abs(press.pixel - press.start);
    dragged ||= size >= slack;
    if (!dragged) return;
    if (press.pans) return follow();
    $("brush").hidden = false;
    Object.assign($("brush").style, { left: `${Math.min(press.start, press.pixel)}px`, width: `${size}px` });
  });
  plot.addEventListener("pointerup", (event) => {
    const press = presses.get(event.pointerId);
    if (!press) return;
    const ends = [press.holds, positionAt(press.pixel)];
    if (!dragged) chooseMark(press);
    else if (!press.pans) go(viewing(Math.min(...ends), Math.max(...ends)));
    release(event);
  });
  plot.addEventListener("pointercancel", release);
}

function listenToWheel(plot) {
  let pageScrolledAt = -Infinity;
  addEventListener("wheel", (event) => {
    if (!event.defaultPrevented) pageScrolledAt = event.timeStamp;
  }, { passive: true });

  plot.addEventListener("wheel", (event) => {
    const pixelsPerStep = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const pixels = (sideways ? event.deltaX : event.deltaY) * pixelsPerStep;
    // A pinch on a touchpad arrives as a wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      zoomAround(Math.exp(clamp(pixels / 100, -0.5, 0.5)), positionAt(pixelOf(event)), "zoom");
      return;
    }
    // The plain wheel goes on scrolling the page if it was doing so, or if the view can move no further.
    const view = currentView();
    const left = pixels < 0 ? view.from - whole.from : whole.to - view.to;
    const isForPage = event.timeStamp - pageScrolledAt < 400 || left < 0.001;
    if (!sideways && !event.shiftKey && isForPage) return;
    event.preventDefault();
    pan(pixels / plot.clientWidth);
  }, { passive: false });
}

function setUpGestures() {
  listenToPointers($("plot"));
  listenToWheel($("plot"));
  const keys = {
    "+": () => zoomBy(0.5),
    "=": () => zoomBy(0.5),
    "-": () => zoomBy(2),
    0: () => go({ from: "", to: "" }),
    ArrowLeft: () => pan(-0.25),
    ArrowRight: () => pan(0.25),
  };
  for (const card of [$("timeline-card"), $("browser")]) {
    card.addEventListener("keydown", (event) => {
      if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
      $("timeline").scrollIntoView({ block: "nearest" });
    });
  }
  const buttons = { "zoom-stall": zoomToSubject, "zoom-in": keys["+"], "zoom-out": keys["-"], "zoom-all": keys[0] };
  for (const [id, action] of Object.entries(buttons)) {
    $(id).addEventListener("click", () => {
      $(id).focus(); // which Safari does not do on a click
      action();
    });
  }
}

