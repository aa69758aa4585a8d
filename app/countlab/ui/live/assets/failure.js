// Says why a page cannot start or go on. It is a script of its own, so that it outlives the others.

const SIGNED_OUT = 4401 // the close code of guards.py
const RELOAD_OR_REPORT = "If reloading does not help, please report it, with this page's link."

const isStarting = () => document.documentElement.classList.contains("loading")

let firstFailure // later ones follow from it

function fail(message) {
  firstFailure ??= message
  if (document.readyState == "loading") return addEventListener("DOMContentLoaded", () => fail(message))
  document.getElementById("failure-text").textContent = firstFailure
  document.documentElement.classList.add("failed")
}

const failWith = (error) => fail(`This page met an error (${error?.message ?? error}). ${RELOAD_OR_REPORT}`)

// A browser never tells a page why its websocket was refused, so ask the server.
async function explainRefusal() {
  const answer = await fetch("probe", {method: "POST"}).catch(() => null)
  const reason = await answer?.json().catch(() => null)
  fail(reason?.message ?? "The page loaded, but its websocket could not reach the server.")
}

addEventListener("error", ({target, error, message}) => {
  if (target instanceof HTMLScriptElement && target.src) {
    const {pathname} = new URL(target.src)
    fail(`The script ${pathname} did not load. The network, a proxy or a browser extension may have stopped it.`)
  } else if (target == window && isStarting()) failWith(error ?? message)
}, {capture: true})
addEventListener("unhandledrejection", ({reason}) => isStarting() && failWith(reason))
document.addEventListener("click", ({target}) => target.id == "reload" && location.reload())

// Bokeh opens the websocket, and tells only the console when that fails.
window.WebSocket = class extends WebSocket {
  constructor(...options) {
    super(...options)
    let opened = false
    this.addEventListener("open", () => (opened = true))
    this.addEventListener("close", ({code}) => {
      if (code == SIGNED_OUT) dispatchEvent(new Event("countlab:signed-out"))
      else if (!isStarting()) dispatchEvent(new Event("countlab:disconnected"))
      else if (opened) fail(`The server hung up before this page was ready. Its log may say why. ${RELOAD_OR_REPORT}`)
      else explainRefusal()
    })
  }
}
