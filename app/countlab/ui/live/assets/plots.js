// Shows the Bokeh plots that the server describes, in the page's theme.

const PRESENTER_PIXELS = {line_width: 1.4, size: 1.5, font_size: 5} // added to each

const plots = new Map()
const linkedFigure = location.hash.slice(1)

const bytesOf = (base64) => Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))

async function drawPlot(id, {document: blank, themed, names, events, buffers}) {
  const plot = plots.get(id) ?? {element: document.getElementById(id), hidden: new Set()}
  const {doc: oldDoc, views: oldViews} = plot
  const zoom = plot.zoom
  hideReadout() // its values may be out of date
  if (zoom) showRanges(plot, null) // the server sends only what differs from its own last word
  if (blank) plot.doc = documentFrom(blank)
  const arrays = Object.entries(buffers).map(([key, base64]) => [key, bytesOf(base64).buffer])
  plot.doc.apply_json_patch({events}, new Map(arrays))
  Object.assign(plot, names)
  if (zoom && scalesOf(plot.doc) == scalesOf(oldDoc)) showRanges(plot, zoom)
  if (names || blank || plot.hidden.size) showSeries(plot)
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
    if (plot.element.closest("figure").dataset.name == linkedFigure) plot.element.closest("figure").scrollIntoView()
  }
  plots.set(id, plot)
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
