// Talks to the server (visit.py): one request at a time, with the latest values.

const SILENCE_MS = 20_000 // a socket that died while the laptop slept says nothing
const SLOWEST_BYTES_PER_MS = 30
const SHORT_JOB_MS = 400 // until then the header's line shows enough progress
const LONGEST_FRAME_MS = 100
const PART_LENGTH = 1_000_000
const RETRY_MS = 1_000
const URL_INTERVAL_MS = 350 // Safari refuses to have the URL changed more often

const queue = []
const requestFilters = [] // an extension may add to a request, or hold it back by returning false
const unlinked = {} // the values that the URL does not hold
let channel, connecting, sent, withheld, silence, urlTimer, jobTimer
let query = new URLSearchParams(location.search)
let linked = location.search
let slowRedraws = 3 // the first ones, until the browser has compiled Bokeh's code
let lost = false
let unsent = ""
let drawing = Promise.resolve()

function request(message) {
  if (!requestFilters.every((passes) => passes(message))) return
  const last = queue.at(-1)
  if (message.set && last?.set) Object.assign(last.set, message.set)
  else queue.push(message)
  for (const [name, text] of Object.entries(message.set ?? {})) {
    if (!settings.public.includes(name)) keepUnlinked(name, text)
  }
  html.classList.add("asking")
  sendNext()
}

function keepUnlinked(name, text) {
  if (text === null) delete unlinked[name]
  else unlinked[name] = text
  deposit(name, text)
}

function sendNext() {
  if (sent || !channel || lost || !queue.length) return
  sent = queue.shift()
  const text = JSON.stringify(sent)
  if (text.length <= PART_LENGTH) return transmit(text)
  unsent = text.replace(/[\u0080-\uffff]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`)
  sendPart()
}

// A long request goes in parts, as ASCII, each when the server asks for it (inbox.py).
function sendPart() {
  const part = unsent.slice(0, PART_LENGTH)
  unsent = unsent.slice(PART_LENGTH)
  transmit(JSON.stringify({part, left: unsent.length}))
}

function transmit(text) {
  channel.send_msg(text)
  clearTimeout(silence)
  silence = setTimeout(recover, SILENCE_MS + text.length / SLOWEST_BYTES_PER_MS)
}

const unanswered = () => Object.assign({}, ...[sent, ...queue].map((message) => message?.set))

async function receive(reply) {
  if (reply.next) return sendPart()
  if (reply.answered) {
    clearTimeout(silence)
    if (reply.dropped && "query" in sent) queue.unshift({query: sent.query}) // without its files
    unsent = ""
    sent = null
    sendNext() // the server works on it while this reply is drawn
  }
  if (reply.failure) fail(reply.failure)
  if (reply.file) saveFile(reply.file)
  if (reply.python) showPython(reply.python)
  if (reply.toast) toast(reply.toast)
  if (reply.share) showShare(reply.share)
  if (!reply.values) return

  const newer = unanswered()
  for (const [name, text] of Object.entries(reply.values)) {
    if (name in newer) continue
    showValue(name, text)
    if (!settings.public.includes(name)) keepUnlinked(name, text)
  }
  showContent(reply)
  showStatus(reply)
  query = new URLSearchParams(reply.query)
  withheld = reply.withheld
  if (!urlTimer) writeUrl()
  const updates = Object.entries(reply.plots ?? {})
  if (updates.some(([, update]) => update.document) || (updates.length && slowRedraws-- > 0)) await showBuilding()
  for (const [id, update] of updates) await drawPlot(id, update)
  for (const [name, text] of Object.entries(unanswered())) moveMarkers(name, Number(text))
  html.classList.toggle("asking", Boolean(sent))
  html.classList.remove("loading", "building")
  restoreScroll(reply.progress === null && !sent)
}

// Nothing is painted while Bokeh builds a plot, so the header's line must be shown beforehand.
async function showBuilding() {
  html.classList.add("building")
  await new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve))
    setTimeout(resolve, LONGEST_FRAME_MS) // a hidden tab has no frames
  })
}

function showContent({html: contents = {}, shown = {}, stale = {}, ends = {}, choices = {}, opened = {}}) {
  const each = (changes, apply) => {
    for (const [id, value] of Object.entries(changes)) apply(document.getElementById(id), value)
  }
  each(shown, (element, on) => (element.hidden = !on))
  each(ends, endSlider)
  each(choices, showChoices)
  each(opened, (fold, on) => (fold.open = on))
  each(stale, (element, on) => (element.ariaBusy = on))
  each(contents, (element, content) => {
    const focused = element.contains(document.activeElement) && document.activeElement.id
    element.innerHTML = content
    if (focused) document.getElementById(focused)?.focus()
    typeset(element)
    pointLinks(element)
  })
}

// What is wrong stays in view, however the page is scrolled and whatever is folded.
function showProblems(refused, errors, notes) {
  const say = (id, lines) => $(id).textContent != lines.join("\n") && ($(id).textContent = lines.join("\n"))
  const hasField = ([name]) => $$(".control").some(({dataset}) => dataset.control == name)
  const entries = [...refused, ...errors.filter(hasField)]
  showErrors(entries)
  say("#problems", [...notes, ...errors.filter((error) => !hasField(error)).map(([, text]) => text)])
  say("#refusal-text", entries.map(([, text]) => text))
  $("#refusal").hidden = !entries.length
  $("#undo").hidden = !refused.length
  $("#reveal").value = entries.find(hasField)?.[0] ?? ""
  $("#reveal").hidden = !$("#reveal").value
}

function showStatus({refused, errors, notes, progress, left, waiting, cancelled, presets}) {
  showProblems(Object.entries(refused), errors, notes)
  if (progress === null) {
    jobTimer = clearTimeout(jobTimer)
    $("#job").hidden = true
  } else {
    jobTimer ??= setTimeout(() => ($("#job").hidden = false), SHORT_JOB_MS)
  }
  html.classList.toggle("working", progress !== null)
  $("#job-text").textContent = `${left ? `Calculating, ${left}.` : "Calculating…"} ${waiting ?? ""}`.trim()
  if (progress) $("#job progress").value = progress
  else $("#job progress").removeAttribute("value")
  $("#cancelled").hidden = !cancelled || progress !== null
  for (const button of $$(".presets button")) {
    button.ariaPressed = presets.some(([id, title]) => id == button.dataset.press && title == button.value)
  }
}

function writeUrl() {
  const href = address(settings.page, new URLSearchParams(query))
  urlTimer = null
  if (href == location.href) return
  history.replaceState(history.state, "", href)
  linked = location.search
  urlTimer = setTimeout(writeUrl, URL_INTERVAL_MS)
}

// The server remembers nothing of a lost visitor, but the URL does: wait for it, then reload.
async function recover() {
  if (lost) return
  lost = true
  $("#offline").textContent = "The connection was lost. This page will come back as it is when the server answers."
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS * (1 + Math.random())))
    const probe = {cache: "no-store", signal: AbortSignal.timeout(5_000)}
    const response = await fetch("health", probe).catch(() => null)
    if (response && response.status < 500) break
  }
  writeUrl()
  location.reload()
}

function leave() {
  if (!withheld) return // nothing was shown yet, so what was kept before still holds
  const waiting = urlTimer ? Object.fromEntries(query) : {}
  remember({...waiting, ...withheld, ...unlinked, ...unanswered()})
}

function failToDraw(error) {
  failWith(error)
  reportError(error)
}

window.countlab = {
  async connect(model) {
    if (connecting) return
    connecting = true
    spareStyleWork()
    const {set = {}, folds = []} = await recall()
    channel = model
    // Replies are drawn in order, even when one has to wait for a new plot.
    model.on("msg:custom", (text) => (drawing = drawing.then(() => receive(JSON.parse(text))).catch(failToDraw)))
    $("#logout").hidden = !model.signed_in
    if (settings.page !== null) query.delete("page")
    request({query: query.toString(), set})
    for (const id of folds) document.getElementById(id)?.setAttribute("open", "")
    uncover(opening.get("embed") || linkedFigure)
    drawing = drawing.then(() => typeset(document)).catch(failToDraw)
  },
}

document.addEventListener("visibilitychange", () => channel && !document.hidden && request({}))
addEventListener("countlab:disconnected", recover)
addEventListener("online", () => channel && request({}))
addEventListener("pagehide", () => channel && !lost && channel.send_msg(JSON.stringify({job: "cancel"})))
addEventListener("pagehide", leave)
addEventListener("popstate", () => location.search != linked && location.reload())
addEventListener("pageshow", ({persisted}) => persisted && location.reload())
