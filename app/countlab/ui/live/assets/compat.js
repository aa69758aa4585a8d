// Every use of what BokehJS does not promise to keep, each with its reason. See also server/compat.py.

// Bokeh.embed.embed_item would paint the plot before it had its data and its theme.
const documentFrom = (json) => Bokeh.require("document").Document.from_json(json)

// For each stroke and label, Bokeh asks the browser whether a style sheet overrides its look, and how
// large an em is. That is nearly half the work of a repaint. None of ours does, and sizes are in pixels.
function skipStyleLookups() {
  Bokeh.require("core/visuals/visual").VisualProperties.prototype._get_css_value = () => ""
  Object.defineProperty(Bokeh.require("models/plots/plot_canvas").PlotView.prototype, "base_font_size", {value: null})
}

// Bokeh lists every document for ever, and a replaced plot would keep its memory.
const forgetDocument = (doc) => Bokeh.documents.splice(Bokeh.documents.indexOf(doc), 1)

// Bokeh ships MathJax, but typesets only inside its own models. This spares shipping it twice.
const texToSvg = (tex, options) => Bokeh.require("models/text/mathjax/index").tex2svg(tex, options)

// Only a plot's view knows where its frame is. Returns the frame's scales, which map values to pixels.
const scalesInPixels = (views) => ({x: views.roots[0].frame.x_scale, y: views.roots[0].frame.y_scale})
