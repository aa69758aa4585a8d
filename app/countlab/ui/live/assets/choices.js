// Menus and tick lists whose names come from the server, as a visitor's own channels do.

const FILTER_FROM = 9 // names

// As `names_in` reads them (state.py).
const coded = (name) => name.replace(/[%,]|^\s|\s$/g, encodeURIComponent).replace(/^none$/, "%6Eone")

function showChoices(field, {names, usual}) {
  const control = field.closest(".control")
  if (control.dataset.kind == "pick") {
    field.replaceChildren(...names.map((name) => new Option(name, name)))
  } else {
    const ticked = new Set(usual)
    field.replaceChildren(...names.map((name) => {
      const label = document.createElement("label")
      const box = {type: "checkbox", value: coded(name), defaultChecked: ticked.has(name)}
      label.append(Object.assign(document.createElement("input"), box), name)
      return label
    }))
    $("[type=search]", control).value = ""
    $("[type=search]", control).hidden = names.length < FILTER_FROM
  }
  showValue(control.dataset.control, control.dataset.value ?? "")
}

function showPick(control, text) {
  const menu = $("select", control)
  menu.value = control.dataset.value = text
  if (menu.selectedIndex < 0) menu.selectedIndex = 0
}

function showTicks(control, text) {
  control.dataset.value = text
  const named = new Set(text.split(",").map((name) => name.trim()))
  const boxes = $$("[type=checkbox]", control)
  for (const box of boxes) box.checked = text ? named.has(box.value) : box.defaultChecked
  $("output", control).textContent = `${boxes.filter((box) => box.checked).length || "none"} of ${boxes.length}`
}

function sendTicks(control) {
  const boxes = $$("[type=checkbox]", control)
  const names = boxes.filter((box) => box.checked).map((box) => box.value).join()
  enter(control.dataset.control, boxes.every((box) => box.checked == box.defaultChecked) ? "" : names || "none")
}

document.addEventListener("input", ({target}) => {
  if (!target.matches(".ticks [type=search]")) return
  const wanted = target.value.trim().toLowerCase()
  for (const label of $$("label", target.closest(".ticks"))) label.hidden = !label.textContent.toLowerCase().includes(wanted)
})

document.addEventListener("click", ({target}) => {
  if (!target.matches("[data-tick-all]")) return
  const control = target.closest(".ticks")
  for (const box of $$("label:not([hidden]) > input", control)) box.checked = true
  sendTicks(control)
})
