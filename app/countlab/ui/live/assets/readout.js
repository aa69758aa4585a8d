// Names the values under the pointer, from the vertices that a plot has drawn (plots/layers.py).

const READOUT_PIXELS = 30 // nothing further from the pointer than this is read out
const READOUT_GAP_PIXELS = 14
const BEHIND_PIXELS = 20 // an area counts as this far away, so that a curve on it comes first

const everyNth = (values, step, item) => Array.from({length: Math.floor(values.length / step)}, (_, at) => item(at * step))

// A fill runs along its top and back along its bottom, and NaN ends each piece.
function bandItems({x, y}) {
  const items = []
  for (let first = 0; first < x.length;) {
    let end = first
    while (!Number.isNaN(x[end])) end++
    for (let at = first, back = end - 1; at < back; at++, back--) {
      const step = (at - first) % 2 == 0 && at + 1 < back && y[at] == y[at + 1] && x[at + 1] == x[at + 2]
      items.push({x: x[at], right: step ? x[at + 1] : undefined, low: y[back], y: y[at], area: true})
    }
    first = end + 1
  }
  return items
}

// Each item is a value `y` at `x`, which may reach to `right`, or a range from `low`.
const ITEMS = {
  Line: ({x, y}) => everyNth(x, 1, (at) => ({x: x[at], y: y[at]})),
  Points: (data) => ITEMS.Line(data),
  Steps: ({x, y}) => everyNth(x, 2, (at) => ({x: x[at], right: x[at + 1], y: y[at]})),
  Stems: ({x, y}) => everyNth(x, 3, (at) => ({x: x[at], low: y[at], y: y[at + 1], fromZero: true})),
  ErrorBars: ({x, y}) => everyNth(x, 3, (at) => ({x: x[at], low: y[at], y: y[at + 1]})),
  Segments: ({x = [], y}) => everyNth(x, 3, (at) => ({x: x[at], right: x[at + 1], y: y[at]})),
  Bars: ({x, y}) => everyNth(x, 5, (at) => ({x: x[at], right: x[at + 2], low: y[at], y: y[at + 1], area: true})),
  Band: bandItems,
}

function written(value) {
  const plain = Math.abs(value) >= 1e-3 || value == 0
  const rounded = Math.abs(value) >= 1e4 ? Math.round(value) : Number(value.toPrecision(4))
  return (plain ? String(rounded) : rounded.toExponential()).replace(/^-/, "−")
}

function distanceTo(item, axes, pointer) {
  const gap = (name, one, other = one) => {
    const [low, high] = [one, other].map(axes[name].pixelOf).sort((a, b) => a - b)
    return Math.max(low - pointer[name], pointer[name] - high, 0)
  }
  return Math.hypot(gap("x", item.x, item.right), gap("y", item.y, item.low)) + BEHIND_PIXELS * Boolean(item.area)
}

// The x of the item nearest the pointer, and each series' value there.
function valuesNear(plot, axes, pointer) {
  const series = plot.layers.map(([kind, label, colour], index) => {
    const repeats = label.endsWith(", tail") // it shades a part of another series
    const data = plot.shown[index] && !repeats && ITEMS[kind] && plot.doc.get_model_by_name(`layer ${index}`).data
    const items = (data ? ITEMS[kind](data) : []).filter(({y}) => !Number.isNaN(y))
    for (const item of items) item.distance = distanceTo(item, axes, pointer)
    return {label, colour, items: items.sort((a, b) => a.distance - b.distance)}
  })
  const [nearest] = series.flatMap(({items}) => items.slice(0, 1)).sort((a, b) => a.distance - b.distance)
  if (!(nearest?.distance <= READOUT_PIXELS)) return null
  const centre = nearest.right === undefined ? nearest.x : (nearest.x + nearest.right) / 2
  const isHere = ({x, right = x}) => axes.x.pixelOf(x) - 0.5 <= axes.x.pixelOf(centre) && axes.x.pixelOf(centre) <= axes.x.pixelOf(right) + 0.5
  const floor = (plot.unzoomed?.find(([model]) => model.name == "y")?.[1] ?? axes.y).start
  const rows = series.flatMap(({label, colour, items}) => {
    const item = items.find(isHere)
    if (!item) return []
    // On a log axis, zero was moved to a place far out of sight.
    const [low, high] = [item.low ?? 0, item.y].map((at) => (axes.y.log && at < 2e-6 * floor ? 0 : at))
    return [{label, colour, text: low && !item.fromZero ? `${written(low)} to ${written(high)}` : written(high)}]
  })
  const spread = nearest.right === undefined ? "" : ` to ${written(nearest.right)}`
  return {x: plot.categories.x[Math.round(centre) - 1] ?? written(nearest.x) + spread, rows}
}

// In a plot of named rows: how far each series reaches along the row under the pointer.
function rowAt(plot, axes, pointer) {
  const row = Math.round(axes.y.valueAt(pointer.y))
  const rows = plot.layers.flatMap(([kind, label, colour, twin], index) => {
    if (!plot.shown[index] || !label || !ITEMS[kind]) return []
    const {x, y} = plot.doc.get_model_by_name(`layer ${index}`).data
    const [[low, high], [start, end]] = twin ? plot.twin : [[0, 1], [0, 1]]
    const values = [...x].filter((at, vertex) => Math.abs(y[vertex] - row) < 0.5 && !Number.isNaN(at))
    // A bar begins at zero, which says nothing.
    const ends = [...new Set(values)].filter((at, vertex, all) => at || vertex || kind != "Bars" || all.length == 1)
    const text = ends.map((at) => written(start + (at - low) * (end - start) / (high - low))).join(" to ")
    return text ? [{label, colour, text}] : []
  })
  return rows.length ? {x: plot.categories.y[row - 1], rows} : null
}

function cellAt(plot, axes, pointer, index) {
  const {image: [image], x: [left], y: [bottom], dw: [width], dh: [height]} = plot.doc.get_model_by_name(`layer ${index}`).data
  const cell = (name, start, size, count) => {
    const [first, last] = [start, start + size].map(axes[name].pixelOf)
    const at = Math.floor(count * (pointer[name] - first) / (last - first))
    return at < count && at >= 0 ? at : NaN
  }
  const value = image?.[cell("y", bottom, height, image.shape[0]) * image.shape[1] + cell("x", left, width, image.shape[1])]
  if (value === undefined) return null
  const [x, y] = AXES.map((name) => {
    const at = axes[name].valueAt(pointer[name])
    return plot.categories[name][Math.round(at) - 1] ?? written(at)
  })
  return {x, rows: [{label: "", text: y}, {label: plot.layers[index][1], text: written(value)}]}
}

function nameIn(plot, selector, otherwise) {
  const name = document.createElement("span")
  name.append(...($(selector, plot.element.parentElement) ?? $(selector, plot.element.closest("figure"))).cloneNode(true).childNodes)
  return name.textContent ? name : otherwise
}

function seriesName(label) {
  const name = document.createElement("span")
  label.split(/(?<!\\)\$/).forEach((part, index) => {
    const maths = Object.assign(document.createElement("span"), {className: "maths", textContent: part})
    maths.dataset.tex = part
    name.append(index % 2 ? maths : part.replaceAll("\\$", "$"))
  })
  return name
}

function showReadout(plot, axes, pointer) {
  const map = plot.layers.findIndex(([kind]) => kind == "HeatMap")
  const byRow = map < 0 && plot.categories.y.length > 0
  const found = (map >= 0 ? cellAt : byRow ? rowAt : valuesNear)(plot, axes, pointer, map)
  if (!found) return hideReadout()
  const readout = $("#readout")
  readout.replaceChildren()
  const add = (name, text, colour) => {
    const [term, value] = ["dt", "dd"].map((tag) => readout.appendChild(document.createElement(tag)))
    term.append(name)
    value.append(text)
    if (colour) term.style.setProperty("--swatch", (isDark() && settings.onDark[colour]) || colour)
  }
  add(byRow ? plot.counts.y : nameIn(plot, ".axis.x", plot.counts.x || "x"), found.x)
  const height = () => nameIn(plot, ".axis.y > span", plot.counts.y || "y")
  if (!byRow && found.rows.every(({label}) => label)) add(height(), "")
  for (const {label, colour, text} of found.rows) add(label ? seriesName(label) : height(), text, colour)
  typeset(readout)
  readout.hidden = false
  const {width, height: tall} = readout.getBoundingClientRect()
  const beside = pointer.x + READOUT_GAP_PIXELS + width < innerWidth ? READOUT_GAP_PIXELS : -READOUT_GAP_PIXELS - width
  readout.style.left = `${Math.max(pointer.x + beside, 0)}px`
  readout.style.top = `${Math.max(pointer.y - tall - READOUT_GAP_PIXELS, 0)}px`
}

function hideReadout() {
  $("#readout").hidden = true
}

for (const event of ["scroll", "pointerdown", "keydown"]) document.addEventListener(event, hideReadout, true)
