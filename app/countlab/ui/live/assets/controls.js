// Reads and writes the inputs. Values are text, as in a URL: only the server parses and checks them.

const controlsOf = (name) => $$(`[data-control="${name}"]`)

function sliderValue(slider) {
  if (!("log" in slider.dataset)) return slider.value
  const {low, high} = slider.dataset
  const value = low * (high / low) ** (slider.value / slider.max)
  const round = Number(value.toPrecision(high / low > 30 ? 2 : 3))
  const within = Math.min(Math.max(round, low), high)
  return String("whole" in slider.dataset ? Math.round(within) : within)
}

function placeSlider(slider, text) {
  const {low, high} = slider.dataset
  if (sliderValue(slider) != text) {
    const along = Math.log(Math.max(text, low) / low) / Math.log(high / low)
    slider.value = "log" in slider.dataset ? along * slider.max : text
  }
  slider.setAttribute("aria-valuetext", text)
  slider.style.setProperty("--along", (slider.value - slider.min) / (slider.max - slider.min))
}

const writers = {
  number(control, text) {
    writers.text(control, text)
    const slider = $("[type=range]", control)
    if (slider) placeSlider(slider, text)
  },
  text(control, text) {
    const field = $("input, textarea", control)
    if (!("editing" in field.dataset)) field.value = text
  },
  menu: (control, text) => ($("select", control).value = text),
  switch: (control, text) => ($("input", control).checked = text == "1"),
  buttons(control, text) {
    for (const one of $$("input", control)) one.checked = one.value == text
  },
  pick: showPick,
  ticks: showTicks,
  upload() {},
  roles() {}, // the server draws these menus
  files: (list, text) => showFiles(list, text),
  tabs(control, text) {
    for (const tab of $$("[role=tab]", control)) {
      const pane = document.getElementById(tab.getAttribute("aria-controls"))
      pane.hidden = tab.value != text
      tab.ariaSelected = !pane.hidden
      tab.tabIndex = pane.hidden ? -1 : 0
      typeset(pane)
    }
  },
}

function showValue(name, text) {
  if (name == "present") showPresenting(text == "1")
  for (const control of controlsOf(name)) writers[control.dataset.kind](control, text)
}

// Puts each message beside its field.
function showErrors(errors) {
  for (const control of $$(".control")) {
    const text = errors.find(([name]) => name == control.dataset.control)?.[1] ?? ""
    if ($(".error", control).textContent != text) {
      $(".error", control).textContent = text
      for (const field of $$("[type=text], textarea", control)) field.ariaInvalid = text != ""
    }
  }
}

// Brings a field into view, from a folded group or a phone's closed drawer.
function reveal(name) {
  const control = $(`.control[data-control="${name}"]`)
  for (const fold of $$("details")) fold.open ||= fold.contains(control)
  $("#drawer").ariaExpanded = true
  control.scrollIntoView({block: "center"})
  $("input, textarea, select", control).focus({preventScroll: true})
}

function endSlider(field, high) {
  const slider = $("[type=range]", field.parentElement)
  slider.dataset.high = high
  if (!("log" in slider.dataset)) slider.max = high
  placeSlider(slider, field.value)
}

function enter(name, text) {
  showValue(name, text)
  moveMarkers(name, Number(text))
  request({set: {[name]: text}})
}

function dragTo(name, location) {
  const {step = 0.01} = $(`[data-control="${name}"] [type=range]`)?.dataset ?? {}
  const stepped = Number((Math.round(location / step) * step).toPrecision(12))
  const [min, max] = settings.bounds[name]
  enter(name, String(Math.min(Math.max(stepped, min ?? stepped), max ?? Infinity)))
}

function chooseRole(name, menu) {
  menu.dataset.said = ""
  const said = $$("select[data-said]", menu.closest("[data-control]"))
  request({set: {[name]: said.map((each) => `${each.name}=${each.value}`).join()}})
}

function commit(name, field) {
  delete field.dataset.editing
  const {size} = new Blob([field.value])
  request(size > settings.maxText ? {unsent: {[name]: size}} : {set: {[name]: field.value}})
}

const TYPING_PAUSE_MS = 700
let typingPause

document.addEventListener("input", ({target}) => {
  const name = target.closest("[data-control]")?.dataset.control
  if (!name) return
  if (target.type == "range") enter(name, sliderValue(target))
  else if (target.matches("[type=text], textarea")) target.dataset.editing = ""
  if (target.matches("textarea")) { // Enter cannot commit it
    clearTimeout(typingPause)
    typingPause = setTimeout(() => commit(name, target), TYPING_PAUSE_MS)
  }
})

document.addEventListener("change", ({target}) => {
  const name = target.closest("[data-control]")?.dataset.control
  if (!name || target.type == "range" || target.type == "search") return
  if (target.type == "file") upload(name, target)
  else if (target.closest("[data-kind=roles]")) chooseRole(name, target)
  else if (target.closest("[data-kind=ticks]")) sendTicks(target.closest("[data-control]"))
  else if (target.type == "checkbox") enter(name, target.checked ? "1" : "0")
  else if (target.matches("select, [type=radio]")) enter(name, target.value)
  else {
    clearTimeout(typingPause)
    commit(name, target)
  }
})

document.addEventListener("focusout", ({target}) => delete target.dataset?.editing)

document.addEventListener("keydown", (event) => {
  const {target, key} = event
  if (target.role != "tab" || event.altKey || event.metaKey) return // with those, an arrow is Back
  const tabs = [...target.parentElement.children]
  const at = tabs.indexOf(target)
  const to = {ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1}[key]
  if (to === undefined) return
  event.preventDefault()
  tabs.at(to).focus()
  tabs.at(to).click()
})

document.addEventListener("click", ({target}) => {
  const button = target.closest("button")
  if (!button) return
  const {press, download, job} = button.dataset
  if (button.role == "tab") enter(button.closest("[data-control]").dataset.control, button.value)
  else if (press) request({press: [press, button.value]})
  else if (download) request({download: [download, button.value]})
  else if (job) request({job})
  else if (button.dataset.enter) enter(button.dataset.enter, button.value)
  else if (button.id == "reveal") reveal(button.value)
  else if (button.id == "undo") request({undo: true})
})

document.addEventListener("toggle", ({target}) => {
  if (!target.matches(".fold")) return
  typeset(target)
  if ("fold" in target.dataset) request({folds: {[target.id]: target.open}})
}, true)
