// Shows the Bokeh plots that the server describes, in the page's theme.

const PRESENTER_PIXELS = {line_width: 1.4, size: 1.5, font_size: 5} // added to each

const plots = new Map()
const designed = new WeakMap() // each property's value as the server gave it

// Undoes _encoded of to_bokeh.py.
function decoded(value) {
  if (value === null || typeof value != "object") return value
  if (Array.isArray(value)) return value.map(decoded)
  if ("entries" in value) return new Map(value.entries)
  if ("bytes" in value) return Bokeh.require("core/util/ndarray").ndarray(bytesOf(value.bytes).buffer, value)
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decoded(item)]))
}

const bytesOf = (base64) => Bokeh.require("core/util/buffer").b64decode(base64)

function applyChanges(doc, changes) {
  for (const [id, attribute, value] of changes) doc.get_model_by_id(id)[attribute] = decoded(value)
}

async function drawPlot(id, {document: blank, changes}) {
  if (!blank) return applyChanges(plots.get(id).doc, changes)
  const element = document.getElementById(id)
  const doc = Bokeh.require("document").Document.from_json(blank)
  applyChanges(doc, changes)
  restyle(doc)
  const markers = [...doc.all_models].filter((model) => model.type == "Span" && model.tags[0])
  for (const grip of markers.filter((marker) => marker.editable)) {
    // An axis may widen to show its marker, so a drag keeps to the range that it began in.
    let start, end
    grip.pan.connect(([phase]) => {
      if (phase == "pan:start") ({start, end} = doc.get_model_by_name(grip.dimension == "height" ? "x" : "y"))
      else if (phase == "pan") dragTo(grip.tags[0], Math.min(Math.max(grip.location, start), end))
    })
  }
  element.classList.toggle("draggable", markers.length > 0)
  const old = plots.get(id)
  if (old) {
    old.views.clear()
    Bokeh.documents.splice(Bokeh.documents.indexOf(old.doc), 1)
  }
  const views = await Bokeh.embed.add_document_standalone(doc, element)
  for (const view of views.roots) view.canvas_view.events_el.tabIndex = -1 // its slider takes the keys
  plots.set(id, {doc, views, markers})
}

// Markers follow the hand at once, without waiting for the server.
function moveMarkers(name, location) {
  for (const {markers} of plots.values()) {
    for (const marker of markers) {
      if (marker.tags[0] == name) marker.location = location
    }
  }
}

function restyle(doc) {
  const dark = isDark()
  const presenting = document.documentElement.classList.contains("presenting")
  for (const model of doc.all_models) {
    for (const property of model) {
      const kind = property.attr.match(/(color|line_width|font_size|^size)$/)?.[0]
      if (!kind || !property.dirty) continue
      if (!designed.has(property)) designed.set(property, property.get_value())
      const given = designed.get(property)
      const plain = given?.value === undefined ? given : given.value
      const extra = presenting ? PRESENTER_PIXELS[kind] : 0
      let value = plain
      if (kind == "color") value = (dark && settings.onDark[plain]) || plain
      else if (kind == "font_size") value = `${parseFloat(plain) + extra}px`
      else value = plain + extra
      model.setv({[property.attr]: given === plain ? value : {...given, value}})
    }
  }
}

function restylePlots() {
  for (const {doc} of plots.values()) restyle(doc)
}
