// One figure with a few controls, for an iframe: `?embed=figure&sliders=s,b`. Share writes the snippet.

const EMBED_WIDTH = 700
const EMBED_HEIGHT = 400
const OFFERED_SLIDERS = 2 // ticked at first
const opening = new URLSearchParams(location.search)

function showEmbedded() {
  const figure = $$("figure").find((each) => each.dataset.name == opening.get("embed"))
  if (!figure) return opening.get("embed") && toast("This page has no such figure to embed, so all of it is shown.")
  html.classList.add("embedded")
  $("#embed-style").media = "all"
  figure.classList.add("chosen")
  const names = (opening.get("sliders") ?? "").split(",")
  for (const control of $$("#controls .control")) {
    if (!names.includes(control.dataset.control)) continue
    control.classList.add("chosen")
    control.closest("details")?.setAttribute("open", "")
  }
  const whole = Object.assign(document.createElement("a"), {className: "whole", target: "_blank", textContent: "Open in countlab"})
  const point = () => {
    const values = new URLSearchParams(location.search)
    for (const key of ["embed", "sliders"]) values.delete(key)
    whole.href = address(settings.page, values)
  }
  point()
  whole.onpointerdown = whole.onfocus = point
  $("h2", figure).after(whole)
}

const cardNamed = (name) => $$("#content [data-name]").find((each) => each.dataset.name == name)

// A figure that a link names, or embeds, may lie in a fold or on another tab.
function uncover(name) {
  const card = cardNamed(name)
  for (const fold of $$("details.fold")) fold.open ||= fold.contains(card ?? null)
  const pane = card?.closest("[role=tabpanel]")
  const tab = pane && document.getElementById(`${pane.id}-tab`)
  if (tab && !opening.has(tab.closest("[data-control]").dataset.control)) tab.click()
}

// Lists the figures and sliders that are on screen now.
function offerEmbed() {
  const figures = $$("#content figure").filter((figure) => figure.checkVisibility())
  $("#embed-figure").replaceChildren(...figures.map((figure) => new Option($("h2", figure).textContent, figure.dataset.name)))
  const sliders = $$("#controls .control:has([type=range]):not([hidden] *)").filter((control) => settings.public.includes(control.dataset.control))
  $("#embed-sliders").replaceChildren(...sliders.map((control, index) => {
    const label = document.createElement("label")
    const box = {type: "checkbox", value: control.dataset.control, checked: index < OFFERED_SLIDERS}
    label.append(Object.assign(document.createElement("input"), box), $("label", control).textContent)
    return label
  }))
  writeSnippet()
}

function writeSnippet() {
  const url = new URL($("#share-link").textContent, location)
  url.searchParams.set("embed", $("#embed-figure").value)
  url.searchParams.set("sliders", $$("#embed-sliders :checked").map((box) => box.value).join())
  const frame = {src: url.href.replaceAll("%2C", ","), width: EMBED_WIDTH, height: EMBED_HEIGHT, title: $("#embed-figure").selectedOptions[0]?.text}
  $("#embed-snippet").textContent = Object.assign(document.createElement("iframe"), frame).outerHTML
}

document.addEventListener("DOMContentLoaded", () => {
  showEmbedded()
  $("#embed").ontoggle = () => $("#embed").open && offerEmbed()
  $("#embed").onchange = writeSnippet
  $("#share-dialog").addEventListener("close", () => ($("#embed").open = false))
}, {once: true}) // Panel sends the event again
