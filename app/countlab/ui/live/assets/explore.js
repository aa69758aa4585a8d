// Marker drags, zoom, pan and hidden series. None of it asks the server, so a slider pays nothing.
//
// Bokeh's own tools would take a finger's scrolling, forget a zoom when new ranges arrive, and start
// no drag after a pause.

const GRIP_PIXELS = {mouse: 12, pen: 16, touch: 26} // on either side of a marker
const STILL_PIXELS = 4 // a press that moves less than this is a click or a tap
const ZOOM_STEP = 1.6
const WHEEL_PIXELS_PER_STEP = 100
const NARROWEST_SHARE = 1e-5 // of an axis: single precision resolves no more
const AXES = ["x", "y"]

const plotOf = (inside) => plots.get($(".canvas", inside.closest("figure")).id)

// An axis in the units in which it is even, with its ends, and where they lie in the window.
function axisOf(plot, name) {
  const {start, end} = plot.doc.get_model_by_name(name)
  const log = plot.doc.roots()[0][`${name}_scale`].type == "LogScale"
  const [even, value] = log ? [Math.log10, (at) => 10 ** at] : [Number, Number]
  const origin = plot.element.getBoundingClientRect()[name]
  const [first, last] = [start, end].map((at) => origin + scalesInPixels(plot.views)[name].compute(at))
  const unit = (even(end) - even(start)) / (last - first)
  return {
    start, end, first, last, log,
    valueAt: (pixel) => value(even(start) + (pixel - first) * unit),
    pixelOf: (at) => first + (even(at) - even(start)) / unit,
  }
}

const axesOf = (plot) => ({x: axisOf(plot, "x"), y: axisOf(plot, "y")})

// Shows the `zoom` {x: [start, end], y: ...}, or with null what the server last sent.
function showRanges(plot, zoom) {
  for (const [model, given] of plot.zoom ? plot.unzoomed : []) model.setv(given)
  Object.assign(plot, {zoom, unzoomed: []})
  plot.element.closest("figure").classList.toggle("zoomed", Boolean(zoom))
  const change = (name, values) => {
    const model = plot.doc.get_model_by_name(name)
    plot.unzoomed.push([model, Object.fromEntries(Object.keys(values).map((key) => [key, model[key]]))])
    model.setv(values)
  }
  for (const [name, [start, end]] of Object.entries(zoom ?? {})) {
    change(name, {start, end})
    // A log axis's chosen ticks may all lie outside a zoom.
    const ticks = plot.doc.get_model_by_name(`${name} ticker`)?.ticks
    if (plot.doc.roots()[0][`${name}_scale`].type != "LogScale" || !ticks) continue
    if (ticks.filter((at) => at >= start && at <= end).length > 1) continue
    const digits = Math.max(2, 2 - Math.floor(Math.log10(end / start - 1)))
    const places = [0.15, 0.5, 0.85].map((part) => Number((start * (end / start) ** part).toPrecision(digits)))
    change(`${name} ticker`, {ticks: places})
    change(`${name} axis`, {major_label_overrides: new Map(places.map((at) => [at, String(at)]))})
  }
}

// The other panel of a figure follows along x.
function zoomTo(plot, zoom) {
  for (const other of plots.values()) {
    if (other == plot) showRanges(plot, zoom)
    else if (other.element.closest("figure") == plot.element.closest("figure")) showRanges(other, zoom && {...other.zoom, x: zoom.x})
  }
}

// Magnifies `axes` by `factor`, and brings the pixel `from` to the pixel `to`.
function moveView(plot, axes, from, to, factor = 1) {
  const zoom = {}
  for (const name of AXES) {
    const {first, last, log, valueAt} = axes[name]
    const [start, end] = [first, last].map((pixel) => valueAt(from[name] + (pixel - to[name]) / factor))
    const size = Math.max(Math.abs(start), Math.abs(end))
    if (!(end - start > NARROWEST_SHARE * size && size < 1e300 && (!log || start > 1e-300))) return
    zoom[name] = [start, end]
  }
  zoomTo(plot, zoom)
}

function markerAt(plot, axes, {x, pointerType}) {
  const reach = GRIP_PIXELS[pointerType] ?? GRIP_PIXELS.mouse
  return plot.markers.find(({location}) => location !== null && Math.abs(axes.x.pixelOf(location) - x) <= reach)
}

const middleOf = ([one, other = one]) => ({x: (one.x + other.x) / 2, y: (one.y + other.y) / 2})
const spanOf = ([one, other]) => (other ? Math.hypot(one.x - other.x, one.y - other.y) : 1)

function followPointers(plot) {
  const {element} = plot
  const pressed = new Map()
  let gesture
  // An axis may widen to show its marker, so a gesture keeps to the axes that it began with.
  const begin = () => {
    const points = [...pressed.values()]
    const axes = axesOf(plot)
    gesture = points.length ? {points, axes, marker: points.length == 1 && markerAt(plot, axes, points[0])} : null
  }
  element.onpointerdown = (event) => {
    if (event.button) return
    element.setPointerCapture(event.pointerId)
    pressed.set(event.pointerId, event)
    begin()
  }
  element.onpointermove = (event) => {
    if (!pressed.has(event.pointerId)) {
      const axes = axesOf(plot)
      element.classList.toggle("on-marker", Boolean(markerAt(plot, axes, event)))
      return showReadout(plot, axes, event)
    }
    pressed.set(event.pointerId, event)
    const {points, axes, marker} = gesture
    const now = [...pressed.values()]
    const [from, to] = [points, now].map(middleOf)
    gesture.moved ||= now.length > 1 || spanOf([from, to]) > STILL_PIXELS
    if (!gesture.moved) return
    hideReadout()
    if (marker) {
      dragTo(marker.tags[0], Math.min(Math.max(axes.x.valueAt(event.x), axes.x.start), axes.x.end))
    } else if (now.length > 1 || plot.zoom || event.pointerType != "touch") {
      moveView(plot, axes, from, to, spanOf(now) / spanOf(points)) // one finger is left to scroll
    }
  }
  element.onpointerup = element.onpointercancel = (event) => {
    if (event.type == "pointerup" && gesture && !gesture.moved) showReadout(plot, axesOf(plot), event)
    pressed.delete(event.pointerId)
    begin()
    if (gesture) gesture.moved = true // the finger that outlasts a pinch is no tap
  }
  element.onpointerleave = ({pointerType}) => pointerType != "touch" && hideReadout()
  element.ondblclick = () => zoomTo(plot, null)
  // A bare wheel scrolls the page. A touchpad's pinch comes as a wheel with Ctrl.
  element.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return
    event.preventDefault()
    hideReadout()
    const steps = Math.min(Math.max(-event.deltaY / WHEEL_PIXELS_PER_STEP, -1), 1)
    moveView(plot, axesOf(plot), event, event, ZOOM_STEP ** steps)
  }, {passive: false})
}

function zoomButton(plot, steps) {
  if (!steps) return zoomTo(plot, null)
  const axes = axesOf(plot)
  const centre = {x: (axes.x.first + axes.x.last) / 2, y: (axes.y.first + axes.y.last) / 2}
  if (axes.y.start == 0) centre.y = axes.y.first // what stands on the axis stays on it
  moveView(plot, axes, centre, centre, ZOOM_STEP ** steps)
}

// A key that several plots share names a part of a label, as "Toys" does of "Signal, toys".
const phrasesOf = (label) => label.toLowerCase().split(/[,:;] /)

function hiddenLabels(plot) {
  if ($(".legend", plot.element.closest("figure"))) return (label) => (plotOf(plot.element) ?? plot).hidden.has(label)
  const entries = $$(".text > .legend [aria-pressed=false]", plot.element.closest(".stack"))
  const phrases = entries.map((entry) => phrasesOf(entry.dataset.series)[0])
  return (label) => phrasesOf(label).some((phrase) => phrases.includes(phrase))
}

function showSeries(plot) {
  const isHidden = hiddenLabels(plot)
  plot.shown = plot.layers.map(([, label]) => !isHidden(label))
  plot.shown.forEach((visible, index) => {
    for (const part of ["", " mark", " grip"]) {
      const model = plot.doc.get_model_by_name(`layer ${index}${part}`)
      if (model && "visible" in model) model.visible = visible
    }
  })
  for (const entry of $$("[data-series]", plot.element.closest("figure"))) {
    entry.ariaPressed = !isHidden(entry.dataset.series)
  }
}

function toggleSeries(entry) {
  const hide = entry.ariaPressed == "true"
  entry.ariaPressed = !hide
  if (entry.closest("figure")) plotOf(entry)?.hidden[hide ? "add" : "delete"](entry.dataset.series)
  plots.forEach(showSeries)
}

document.addEventListener("click", ({target}) => {
  const button = target.closest("[data-series], [data-zoom]")
  if (button?.dataset.series) toggleSeries(button)
  else if (button && plotOf(button)) zoomButton(plotOf(button), Number(button.dataset.zoom))
})
