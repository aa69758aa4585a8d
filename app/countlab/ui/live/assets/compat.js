// Every use of what BokehJS does not promise to keep, each with its reason. See also server/compat.py.

// Bokeh.embed.embed_item would paint the plot before it had its data and its theme.
const documentFrom = (json) => Bokeh.require("document").Document.from_json(json)

// Nearly half the work of a repaint would go into styles. Each layer writes its place into a style sheet
// even if it has not moved, and each stroke and label asks whether one overrides its look. Ours never do.
function spareStyleWork() {
  Bokeh.require("core/visuals/visual").VisualProperties.prototype._get_css_value = () => ""
  const sheets = Bokeh.require("core/dom").InlineStyleSheet?.prototype ?? {}
  const {_update: write} = sheets
  sheets._update = function (css) {
    if (css !== this.css) write.call(this, css)
  }
}

// Bokeh lists every document for ever, and a replaced plot would keep its memory.
const forgetDocument = (doc) => Bokeh.documents.splice(Bokeh.documents.indexOf(doc), 1)

// Bokeh ships MathJax, but typesets only inside its own models. This spares shipping it twice.
const texToSvg = (tex, options) => Bokeh.require("models/text/mathjax/index").tex2svg(tex, options)

// Only a plot's view knows where its frame is. Returns the frame's scales, which map values to pixels.
const scalesInPixels = (views) => ({x: views.roots[0].frame.x_scale, y: views.roots[0].frame.y_scale})
