// What fingers and narrow screens need.

const INTENT_PIXELS = 8 // a finger has shown its direction once it has moved this far

// A browser moves a slider to where a finger lands, even if that finger only came to scroll. So a
// touch changes nothing until it has proved to be a sideways drag, or a tap.
let touch = null

addEventListener("touchstart", ({target, touches: [{clientX, clientY}]}) => {
  touch = target.type == "range" ? {slider: target, before: target.value, clientX, clientY} : null
}, {capture: true, passive: true})

addEventListener("input", (event) => {
  if (event.target != touch?.slider) return
  event.stopImmediatePropagation()
  touch.wanted = touch.slider.value
  touch.slider.value = touch.before
}, true)

function endTouch(accepted) {
  const {slider, wanted} = touch
  touch = null
  if (!accepted || wanted === undefined) return
  slider.value = wanted
  slider.dispatchEvent(new Event("input", {bubbles: true}))
}

addEventListener("touchmove", ({touches: [{clientX, clientY}]}) => {
  if (!touch || touch.scrolls) return
  const [across, along] = [clientX - touch.clientX, clientY - touch.clientY].map(Math.abs)
  if (Math.max(across, along) < INTENT_PIXELS) return
  if (across > along) endTouch(true)
  else touch.scrolls = true
}, {capture: true, passive: true})

for (const type of ["touchend", "touchcancel"]) {
  addEventListener(type, () => touch && endTouch(type == "touchend" && !touch.scrolls), true)
}

// A table too wide for a narrow place would be cut mid-digit. Each of its rows becomes a block, in
// which every cell carries its heading. Observers measure after layout, and so force none.
const NARROW_PIXELS = 600

const tableSizes = new ResizeObserver((entries) => {
  for (const {target: table} of entries) {
    if (!table.isConnected) tableSizes.unobserve(table)
    else if (table.parentElement.clientWidth < Math.min(table.offsetWidth - 1, NARROW_PIXELS)) stackRows(table)
  }
})

function stackRows(table) {
  tableSizes.unobserve(table)
  const headings = $$("thead tr > *", table).map((cell) => {
    const copy = Object.assign(document.createElement("span"), {className: "cell-heading", ariaHidden: true})
    copy.append(...cell.cloneNode(true).childNodes) // with its typeset maths
    return copy
  })
  for (const cell of $$("tbody td:not(:empty, :has(.cell-heading))", table)) cell.prepend(headings[cell.cellIndex]?.cloneNode(true) ?? "")
  table.classList.add("stacked")
}

// Headings that hold menus must stay in sight, so such a table scrolls.
function watchTables() {
  for (const table of $$(".scroller > table:not(.stacked, :has(select))")) tableSizes.observe(table)
}

document.addEventListener("DOMContentLoaded", () => {
  const content = $("#content")
  let width = 0
  new MutationObserver(watchTables).observe(content, {childList: true, subtree: true})
  addEventListener("resize", () => {
    if (width == content.clientWidth) return // a phone's address bar changes only the height
    width = content.clientWidth
    for (const table of $$(".stacked")) table.classList.remove("stacked")
    watchTables()
  })
}, {once: true})
