// Typesets maths with the MathJax that ships inside Bokeh. It draws SVG, so it needs no fonts.

const $ = (selector, root = document) => root.querySelector(selector)
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)]

const formulas = new Map()

function typeset(root) {
  for (const element of $$(".maths:not(.set)", root)) {
    if (element.closest("details.fold:not([open]) > div, [role=tabpanel][hidden]")) continue
    const display = element.classList.contains("display")
    const key = `${display} ${element.dataset.tex}`
    if (!formulas.has(key)) {
      const svg = $("svg", texToSvg(element.dataset.tex, {display}))
      svg.setAttribute("aria-hidden", "true")
      formulas.set(key, svg)
    }
    const words = Object.assign(document.createElement("span"), {className: "unseen"})
    words.append(...element.childNodes)
    element.append(words, formulas.get(key).cloneNode(true))
    element.classList.add("set")
    if (display) element.tabIndex = 0 // it may scroll
  }
}
