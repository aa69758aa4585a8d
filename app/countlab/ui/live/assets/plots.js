// Shows the Bokeh plots that the server describes, in the page's theme.

const PRESENTER_PIXELS = {line_width: 1.4, size: 1.5, font_size: 5} // added to each
const NAME_PIXELS = {letter: 6.4, line: 19, cell: 27} // a cell needs this much to show its number
const CROWDED_COLUMNS = 30 // with more, a figure takes its grid's whole width
const NAMES_SHARE = {rows: 0.42, matrix: 0.3} // of a plot's width: the most that its rows' names may take
const LONGEST_TURNED = 24 // letters

const plots = new Map()
const linkedFigure = location.hash.slice(1)

const bytesOf = (base64) => Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))

async function drawPlot(id, {document: blank, themed, names, events, buffers}) {
  const element = document.getElementById(id)
  const plot = plots.get(id) ?? {element, hidden: new Set()}
  element.classList.add("canvas") // a lower panel is none until it is used
  const {doc: oldDoc, views: oldViews} = plot
  const zoom = plot.zoom
  hideReadout() // its values may be out of date
  if (zoom) showRanges(plot, null) // the server sends only what differs from its own last word
  if (blank) plot.doc = documentFrom(blank)
  const arrays = Object.entries(buffers).map(([key, base64]) => [key, bytesOf(base64).buffer])
  plot.doc.apply_json_patch({events}, new Map(arrays))
  Object.assign(plot, names)
  plot.element.closest("figure").classList.toggle("crowded", plot.categories.x.length > CROWDED_COLUMNS)
  if (zoom && scalesOf(plot.doc) == scalesOf(oldDoc)) showRanges(plot, zoom)
  if (names || blank || plot.hidden.size) showSeries(plot)
  plot.ticks = blank ? {} : plot.ticks
  for (const name of AXES) {
    const axis = plot.doc.get_model_by_name(`${name} axis`)
    const sent = events.some(({model, attr}) => model.id == axis.id && attr == "major_label_overrides")
    if (sent) plot.ticks[name] = [...axis.major_label_overrides]
  }
  fitNames(plot)
  if (!blank) return
  plot.designed = themed.map(([key, attribute, kind]) => {
    const model = plot.doc.get_model_by_id(key)
    return {model, attribute, kind, given: model[attribute]}
  })
  restyle(plot.designed)
  plot.markers = plot.doc.roots()[0].center.filter((model) => model.type == "Span" && model.tags[0])
  oldViews?.clear()
  if (oldDoc) forgetDocument(oldDoc)
  plot.views = await Bokeh.embed.add_document_standalone(plot.doc, plot.element)
  plot.element.lastElementChild.tabIndex = -1 // its slider and its buttons take the keys
  if (!oldDoc) {
    followPointers(plot)
    new ResizeObserver(() => requestAnimationFrame(() => fitNames(plot))).observe(element)
    if (plot.element.closest("figure").dataset.name == linkedFigure) plot.element.closest("figure").scrollIntoView()
  }
  plots.set(id, plot)
}

// Only the browser knows the width, so it shortens and turns names, and makes room for them.
function fitNames({doc, element, categories, ticks, layers}) {
  const style = element.closest(".plot").style
  const setRoom = (name, pixels) => style.setProperty(name, pixels ? `${Math.round(pixels)}px` : "")
  const isLower = element.parentElement.matches(".lower")
  const [columns, rows] = AXES.map((name) => categories[name].length)
  if (!(columns || rows)) {
    if (!isLower) for (const name of ["--rows", "--turned", "--indent"]) setRoom(name, 0)
    return
  }
  if (!element.clientWidth) return
  const shorten = (name, room) => {
    const texts = cutApart(ticks[name].map(([, text]) => text), room)
    const names = new Map(ticks[name].map(([at], index) => [at, texts[index]]))
    doc.get_model_by_name(`${name} axis`).major_label_overrides = names
    return NAME_PIXELS.letter * Math.max(0, ...[...names.values()].map((text) => text.length))
  }
  const share = NAMES_SHARE[columns ? "matrix" : "rows"]
  const indent = rows ? shorten("y", Math.floor(share * element.clientWidth / NAME_PIXELS.letter)) : 0
  const width = element.clientWidth - indent - 70
  const axis = doc.get_model_by_name("x axis")
  let turned = 0
  if (columns && axis.major_label_text_alpha) {
    const gaps = ticks.x.slice(1).map(([at], index) => at - ticks.x[index][0])
    if (shorten("x", Infinity) + 8 > width * Math.min(columns, ...gaps) / columns) turned = shorten("x", LONGEST_TURNED)
    axis.major_label_orientation = turned ? Math.PI / 2 : "horizontal"
  }
  if (isLower) return setRoom("--names", turned)
  const cell = columns && rows ? width / columns : 0
  const line = Math.min(Math.max(cell, NAME_PIXELS.line), 36)
  setRoom("--rows", rows && Math.max(rows * line, 60) + turned + 60)
  setRoom("--turned", turned)
  setRoom("--indent", indent)
  layers.forEach(([kind], index) => {
    if (kind == "Labels" && cell) doc.get_model_by_name(`layer ${index} mark`).glyph.text_alpha = Number(cell >= NAME_PIXELS.cell)
  })
}

const scalesOf = (doc) => `${doc.roots()[0].x_scale.type} ${doc.roots()[0].y_scale.type}`

// Markers follow the hand at once, without waiting for the server.
function moveMarkers(name, location) {
  for (const {markers} of plots.values()) {
    for (const marker of markers) {
      if (marker.tags[0] == name) marker.location = location
    }
  }
}

function restyle(designed) {
  const dark = isDark()
  const presenting = document.documentElement.classList.contains("presenting")
  for (const {model, attribute, kind, given} of designed) {
    const plain = given?.value === undefined ? given : given.value
    const extra = presenting ? PRESENTER_PIXELS[kind] : 0
    let value = plain + extra
    if (kind == "color") value = (dark && settings.onDark[plain]) || plain
    else if (kind == "font_size") value = `${parseFloat(plain) + extra}px`
    model[attribute] = given === plain ? value : {...given, value}
  }
}

function restylePlots() {
  for (const {designed} of plots.values()) restyle(designed)
}
