// Shows the Bokeh plots that the server describes, in the page's theme.

const PRESENTER_PIXELS = {line_width: 1.4, size: 1.5, font_size: 5} // added to each

const plots = new Map()

const bytesOf = (base64) => Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))

async function drawPlot(id, {document: blank, themed, events, buffers}) {
  const old = plots.get(id)
  const doc = blank ? documentFrom(blank) : old.doc
  const arrays = Object.entries(buffers).map(([key, base64]) => [key, bytesOf(base64).buffer])
  doc.apply_json_patch({events}, new Map(arrays))
  if (!blank) return
  const designed = themed.map(([key, attribute, kind]) => {
    const model = doc.get_model_by_id(key)
    return {model, attribute, kind, given: model[attribute]}
  })
  restyle(designed)
  const markers = doc.roots()[0].center.filter((model) => model.type == "Span" && model.tags[0])
  const element = document.getElementById(id)
  followDrags(element, doc, markers)
  if (old) {
    old.views.clear()
    forgetDocument(old.doc)
  }
  const views = await Bokeh.embed.add_document_standalone(doc, element)
  element.lastElementChild.tabIndex = -1 // its slider takes the keys
  plots.set(id, {doc, views, markers, designed})
}

// Bokeh moves a marker's grip, which then stands apart from the marker's line.
function followDrags(element, doc, markers) {
  element.classList.toggle("draggable", markers.length > 0)
  element.onpointerdown = () => {
    // An axis may widen to show its marker, so a drag keeps to the range that it began in.
    const grips = markers.filter((marker) => marker.editable).map((grip) => {
      const {start, end} = doc.get_model_by_name(grip.dimension == "height" ? "x" : "y")
      return {grip, line: doc.get_model_by_name(grip.name.replace(" grip", "")), start, end}
    })
    element.onpointermove = ({buttons}) => {
      for (const {grip, line, start, end} of buttons ? grips : []) {
        if (Object.is(grip.location, line.location)) continue
        dragTo(grip.tags[0], Math.min(Math.max(grip.location, start), end))
      }
    }
  }
}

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
