// The header's buttons, menus, links, dialogs and the clipboard.

const html = document.documentElement
const prefersDark = matchMedia("(prefers-color-scheme: dark)")

// A browser may refuse storage, and the page must work all the same.
function stored(use) {
  try {
    return use()
  } catch {
    return null
  }
}

html.style.colorScheme = stored(() => localStorage.getItem("countlab-theme")) ?? ""

// Links from outside, such as the teaching guide's, know nothing of presenter mode. So this browser
// remembers it for the length of a class.
const PRESENTING_UNTIL = "countlab-presenting-until"
const PRESENTING_MS = 3 * 3600_000

if (stored(() => localStorage.getItem(PRESENTING_UNTIL)) > Date.now() && !opening.has("present") && !opening.has("embed")) {
  const url = new URL(location)
  url.searchParams.set("present", "1")
  history.replaceState(history.state, "", url)
}

const isDark = () => (html.style.colorScheme ? html.style.colorScheme == "dark" : prefersDark.matches)

function showTheme() {
  $("#theme").ariaPressed = isDark()
  restylePlots()
}

function showPresenting(on) {
  $("#present").ariaPressed = on
  html.classList.toggle("presenting", on)
  restylePlots()
  pointLinks(document)
}

// Links keep presenter mode, and name their page in the query where there is only one route.
function pointLinks(root) {
  for (const link of $$("a[data-route]", root)) {
    const [path, query] = link.dataset.route.split("?")
    const values = new URLSearchParams(query)
    if (html.classList.contains("presenting")) values.set("present", "1")
    link.href = address(path.slice(2), values)
  }
}

function address(page, values) {
  const oneRoute = settings.page !== null
  if (oneRoute && page) values.set("page", page)
  const url = new URL(oneRoute || page === null ? location.pathname : `./${page}`, location.href)
  url.search = values
  return url.href
}

let toastTimer

function toast(text) {
  $("#toast").textContent = text
  clearTimeout(toastTimer)
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 6000)
}

// navigator.clipboard exists only on https and localhost, and a classroom has neither.
function copy(button) {
  if (button.closest("#content") && (button.closest('[aria-busy="true"]') || html.matches(".asking"))) {
    return toast("That text is out of date. Wait for the new result, or mend the entry.")
  }
  const write = (event) => {
    event.clipboardData.setData("text/plain", button.previousElementSibling.textContent)
    event.preventDefault()
  }
  getSelection().selectAllChildren(button.previousElementSibling)
  document.addEventListener("copy", write)
  const copied = document.execCommand("copy")
  document.removeEventListener("copy", write)
  if (!copied) return // the text stays selected, to copy by hand
  getSelection().removeAllRanges()
  button.textContent = "Copied"
  setTimeout(() => (button.textContent = "Copy"), 2000)
}

function saveFile({name, data}) {
  const href = URL.createObjectURL(new Blob([bytesOf(data)]))
  Object.assign(document.createElement("a"), {href, download: name}).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

function showPython(code) {
  $("#python").textContent = code
  $("#python-dialog").showModal()
  copy($("#python-dialog [data-copy]"))
}

const isLocal = () => /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])$/.test(location.hostname)

function showShare({link, qr}) {
  $("#share-link").textContent = link
  $("#share-local").hidden = !isLocal()
  $("#qr").hidden = !qr
  if (qr) $("#qr").src = qr
  $("#share-dialog").showModal()
}

const flip = (button) => (button.ariaExpanded = button.ariaExpanded != "true")

const headerButtons = {
  theme() {
    html.style.colorScheme = isDark() ? "light" : "dark"
    stored(() => localStorage.setItem("countlab-theme", html.style.colorScheme))
    showTheme()
  },
  present(button) {
    const on = button.ariaPressed != "true"
    stored(() => localStorage.setItem(PRESENTING_UNTIL, on ? Date.now() + PRESENTING_MS : 0))
    enter("present", on ? "1" : "0")
  },
  share: () => request({share: address(settings.page, new URLSearchParams())}),
  menu(button) {
    flip(button)
    $("nav .dropdown").open = button.ariaExpanded == "true"
  },
  drawer: flip,
}

document.addEventListener("click", ({target}) => {
  const button = target.closest("button")
  for (const menu of $$(".dropdown[open]")) {
    if (button && menu.contains(button)) $("summary", menu).focus()
    if (button || !menu.contains(target)) menu.open = false
  }
  if (!target.closest("nav, #menu")) $("#menu").ariaExpanded = false
  if (target.matches("dialog")) target.close() // a click on its backdrop
  if (button?.matches("[data-copy]")) copy(button)
  else headerButtons[button?.id]?.(button)
})

document.addEventListener("keydown", ({key}) => {
  if (key != "Escape") return
  for (const menu of $$(".dropdown[open]")) {
    menu.open = false
    $("summary", menu).focus()
  }
  if ($("#menu").ariaExpanded == "true") {
    $("#menu").ariaExpanded = false
    $("#menu").focus()
  }
})

// Following the link would add an entry to the history, from which Back leads nowhere.
document.addEventListener("click", (event) => {
  if (!event.target.matches(".skip")) return
  event.preventDefault()
  $("#content").focus()
})

prefersDark.addEventListener("change", showTheme)
document.addEventListener("DOMContentLoaded", showTheme)
