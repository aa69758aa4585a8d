// This tab's place in a room, and its socket (member.py). A role is {code, secret} or {code, following}.

const ROLE = "countlab room"
const PRESENTED = "countlab presented room" // all tabs know it, so that any can take the stage
const NETWORK_HOST = "countlab network address"
const ROOM_PATIENCE_MS = 8_000

const randomId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("")
const keptJson = (storage, key) => stored(() => JSON.parse(window[storage].getItem(key)))
const keepJson = (storage, key, value) => stored(() => window[storage].setItem(key, JSON.stringify(value)))

const PlainSocket = Object.getPrototypeOf(WebSocket) // failure.js reloads the page when one of its own closes
const tabId = randomId()
let roomSettings, roomSocket, roomTimer, roomStatus, roomIsDown, hasStage, farewell
let role = firstRole()

function firstRole() {
  if (window.top != window || opening.has("embed")) return null // a figure on a slide stays as its link has it
  const code = query.get("room")
  query.delete("room")
  if (code) return {code, following: true}
  const kept = keptJson("sessionStorage", ROLE)
  // A student who asks for another page has gone exploring.
  if (kept?.following) kept.following = performance.getEntriesByType("navigation")[0]?.type != "navigate"
  const presented = keptJson("localStorage", PRESENTED)
  return kept ?? (presented && {...presented, backstage: true})
}

function changeRole(changed) {
  role = changed
  if (role) farewell = ""
  keepJson("sessionStorage", ROLE, role)
  showRoom()
}

const tellRoom = (message) => roomSocket?.readyState == WebSocket.OPEN && roomSocket.send(JSON.stringify(message))

// A presenter on localhost says by which address phones reach the server.
function joinAddress() {
  const url = new URL("join", location.href)
  if (isLocal()) url.host = keptJson("localStorage", NETWORK_HOST) ?? "" // a bad one changes nothing
  return url.href
}

function chooseNetworkHost(event) {
  event.preventDefault()
  keepJson("localStorage", NETWORK_HOST, event.target.elements.host.value.trim().replace(/^\w+:\/\//, ""))
  connectRoom() // for a new QR code
  showRoom()
}

function connectRoom(first) {
  disconnectRoom()
  const socket = new PlainSocket(new URL("room/ws", location.href).href.replace("http", "ws"))
  const greeting = () => (role.secret ? {...role, link: `${joinAddress()}/${role.code}`} : {code: role.code, student: true})
  roomSocket = socket
  roomTimer = setTimeout(loseRoom, ROOM_PATIENCE_MS)
  socket.onopen = () => tellRoom(first ?? greeting())
  socket.onclose = loseRoom
  socket.onmessage = ({data}) => {
    clearTimeout(roomTimer)
    if (typeof data == "string") hear(JSON.parse(data))
    else drawFrame(data)
  }
}

function disconnectRoom() {
  clearTimeout(roomTimer)
  if (roomSocket) Object.assign(roomSocket, {onopen: null, onmessage: null, onclose: null}).close()
  roomSocket = asksForFrames = unconfirmedVote = null
}

function loseRoom() {
  disconnectRoom()
  if (!role) return complain("The room's connection did not get through. Try again.")
  roomIsDown = true
  roomTimer = setTimeout(connectRoom, 2 * RETRY_MS * (1 + Math.random()))
  showRoom()
}

function leaveRoom() {
  disconnectRoom()
  if (role?.secret && keptJson("localStorage", PRESENTED)?.code == role.code) keepJson("localStorage", PRESENTED, null)
  roomStatus = roomIsDown = hasStage = null
  changeRole(null)
}

function complain(text) {
  if ($("#room-dialog").open) $("#room-error").textContent = text
  else toast(text)
}

function hear(message) {
  if (message.started) {
    keepJson("localStorage", PRESENTED, message.started)
    role = message.started
    roomActions.present()
    connectRoom()
  } else if (message.ended || message.outside) {
    const noticed = role?.backstage ? roomStatus : !role?.ending
    if (message.ended) $("#room-dialog").close()
    if (message.ended && noticed && role) {
      farewell = `Room ${role.code} has ended. ${role.secret ? "The class no longer follows you: press Room to start another." : "This page goes on working."}`
    }
    leaveRoom()
    if (message.outside) complain(message.refused)
  } else if (message.retry) {
    loseRoom()
    if (!role) complain(message.refused)
  } else if (message.refused) complain(message.refused)
  else if ("qr" in message) $("#room-qr").src = message.qr
  else if ("follows" in message) framesAreCurrent = message.follows !== null
  else {
    roomIsDown = message.down
    roomStatus = message.down ? roomStatus : message
    checkStage(hasStage)
  }
}

// A tab that has just asked for the stage cannot yet be `sure` that another has taken it.
function checkStage(sure) {
  if (role?.secret && roomStatus?.stage) {
    hasStage = roomStatus.stage == tabId
    if (hasStage || sure) role.backstage = !hasStage
  }
  changeRole(role)
}

const isOnStage = () => Boolean(role?.secret && !role.backstage)

function stageRequest() {
  setTimeout(checkStage, ROOM_PATIENCE_MS, true)
  return {stage: [role.code, role.secret, tabId], figure: linkedFigure}
}

const roomActions = {
  start: () => connectRoom({start: true}),
  present() {
    changeRole({...role, backstage: false})
    request(stageRequest())
  },
  explore: () => changeRole({...role, following: false}),
  rejoin: () => changeRole({...role, following: true}),
  leave() {
    $("#room-dialog").close()
    leaveRoom()
  },
  end() {
    role.ending = confirm("End this room for everybody?")
    if (role.ending) tellRoom({end: true})
  },
  dismiss() {
    farewell = ""
    showRoom()
  },
  vote: (button) => sendVote(button.value),
  ask: () => tellRoom({ask: roomSettings.path}),
  reveal: () => tellRoom({reveal: roomSettings.path}),
  round: () => tellRoom({round: true}),
}

const isOffline = () => !navigator.onLine && !isLocal()

function barText() {
  if (!role) return farewell ?? ""
  if (isOffline()) return "You are offline. This page will catch up when you are back."
  if (roomIsDown) return `Room ${role.code} cannot be reached. Until it can, this page works on its own.`
  if (role.backstage) return roomStatus ? `Room ${role.code} does not see this tab.` : ""
  if (roomStatus?.tooLarge) return `The presenter's view is too large to send to the room.`
  if (role.secret) return ""
  if (!role.following) return `You are exploring on your own.`
  return roomStatus?.page ? `Following room ${role.code}` : `Waiting for the presenter of room ${role.code}…`
}

function showRoom() {
  const student = Boolean(role && !role.secret)
  const states = {
    outside: !role,
    ended: !role && farewell,
    presenter: isOnStage(),
    backstage: role?.backstage,
    student,
    following: student && role.following && !roomIsDown,
    exploring: student && !role.following,
    ...showActivities(student),
  }
  for (const element of $$("[data-for]")) element.hidden = !element.dataset.for.split(" ").some((name) => states[name])
  for (const element of $$("[data-room=code]")) setText(element, role?.code ?? "")
  html.classList.toggle("following", Boolean(states.following))
  setText($("#room-address"), joinAddress().replace("http://", ""))
  const here = roomStatus?.here ?? 0
  setText($("#room-here"), `${here} ${here == 1 ? "student is" : "students are"} here.`)
  setText($("#room-bar p"), barText())
  $("#room-bar").hidden = !barText()
  $("#room-bar").classList.toggle("trouble", Boolean(roomIsDown || roomStatus?.tooLarge || states.ended || isOffline()))
  pointToPoll()
  follow()
}

// A screen reader says a status again whenever it is written.
function setText(element, text) {
  if (element.textContent != text) element.textContent = text
}

document.addEventListener("DOMContentLoaded", () => {
  roomSettings = JSON.parse($("#room-bar").dataset.settings)
  Object.assign($("#room-local"), {hidden: !isLocal(), onsubmit: chooseNetworkHost})
  $("#room-local input").value = keptJson("localStorage", NETWORK_HOST) ?? ""
  for (const change of ["online", "offline"]) addEventListener(change, showRoom)
  $("#room").onclick = () => {
    $("#room-error").textContent = ""
    $("#room-dialog").showModal()
  }
  // On a phone the controls would cover the presenter's view and the poll, and a stray touch leaves the room's view.
  if (role?.following) $("#drawer")?.setAttribute("aria-expanded", false)
  placeActivities()
  changeRole(role)
  if (role) connectRoom()
}, {once: true}) // Panel sends the event again

document.addEventListener("click", ({target}) => {
  const button = target.closest("[data-act]")
  if (button) roomActions[button.dataset.act](button)
})
