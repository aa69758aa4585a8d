// Keeps what the URL does not hold, for a reload, Back and a lost connection: pasted text, files,
// withheld values, open folds and the scroll position. Only this tab can read it.

const VISIT_PREFIX = "countlab visit "
const SCROLL_INPUTS = ["wheel", "touchstart", "keydown", "pointerdown"]

// Each entry of the history has a memory of its own, so a fresh link starts afresh.
if (!history.state?.visit) history.replaceState({visit: `${Date.now()} ${Math.random()}`}, "")
history.scrollRestoration = "manual" // the browser would try before the results are there
const visitKey = VISIT_PREFIX + history.state.visit
let wantedScroll, signingOut

function forgetVisits() {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(VISIT_PREFIX)) sessionStorage.removeItem(key)
  }
}

function remember(set) {
  if (signingOut) return
  const folds = $$("details.fold[open]").map((fold) => fold.id)
  const view = {folds, scroll: wantedScroll ?? [scrollY, $("#controls").scrollTop]}
  const keep = (memory) => stored(() => sessionStorage.setItem(visitKey, JSON.stringify(memory)) ?? true)
  const whole = {...withTickets(set), ...view}
  if (keep(whole)) return
  stored(forgetVisits)
  if (!keep(whole)) keep({set: linkedPart(set), ...view, tooLarge: true})
}

const linkedPart = (set) => Object.fromEntries(Object.entries(set).filter(([name]) => settings.public.includes(name)))

async function recall() {
  const memory = JSON.parse(stored(() => sessionStorage.getItem(visitKey))) ?? {}
  wantedScroll = memory.scroll
  try {
    for (const [name, ticket] of Object.entries(memory.tickets ?? {})) memory.set[name] = await withdraw(name, ticket)
  } catch {
    Object.assign(memory, {set: linkedPart(memory.set), tooLarge: true})
  }
  if (memory.tooLarge) toast("Your file was too large for the browser to keep. Please choose it again.")
  return memory
}

// The page grows as its results arrive, so follow it until it is `complete` or the visitor scrolls.
function restoreScroll(complete) {
  if (!wantedScroll) return
  scrollTo({top: wantedScroll[0], behavior: "instant"})
  $("#controls").scrollTop = wantedScroll[1]
  if (complete) wantedScroll = undefined
}

for (const type of SCROLL_INPUTS) addEventListener(type, () => (wantedScroll = undefined), {passive: true})

function forgetAll() {
  signingOut = true
  stored(forgetVisits)
}

// Only a POST ends a login, so that no link from elsewhere can.
document.addEventListener("click", (event) => {
  if (event.target.id != "logout") return
  event.preventDefault()
  forgetAll()
  const form = Object.assign(document.createElement("form"), {method: "post", action: event.target.href})
  document.body.appendChild(form).submit()
})
addEventListener("countlab:signed-out", () => {
  forgetAll() // nothing is left for whoever logs in next
  location.reload()
})
