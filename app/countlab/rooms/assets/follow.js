// A student's screen is drawn by the presenter's frames, or else by its own visit, and never by both.

let screenOwner // "room" or "visit"; neither until the page has connected
let asksForFrames, framesAreCurrent, roomFolds, roomFigure

const isShown = () => !roomStatus || (roomStatus.page && !roomStatus.tooLarge)
const shouldFollow = () => Boolean(role?.following && !roomIsDown && isShown())

// Called whenever the role or the room changes.
function follow() {
  if (shouldFollow() && roomStatus && roomStatus.page != roomSettings.path) {
    disconnectRoom()
    return location.replace(address(roomStatus.page.slice(1), new URLSearchParams({room: role.code})))
  }
  if (screenOwner == "visit" && shouldFollow()) {
    request({rest: true})
    screenOwner = "room"
  } else if (screenOwner == "room" && !shouldFollow()) {
    screenOwner = "visit"
    asksForFrames = framesAreCurrent = false
    tellRoom({follow: null})
    request({query: query.toString(), set: {...unlinked}})
    request({folds: Object.fromEntries($$("[data-fold][open]").map((fold) => [fold.id, true]))})
  }
  if (screenOwner != "room" || asksForFrames || !roomStatus) return
  if (sent || queue.length) { // its own visit has yet to fall silent
    sendNext()
    return setTimeout(follow, 20)
  }
  framesAreCurrent = roomFolds = null
  asksForFrames = tellRoom({follow: roomSettings.path}) !== false
}

function drawFrame(blob) {
  if (!asksForFrames || !framesAreCurrent) return
  const frame = new Response(blob.stream().pipeThrough(new DecompressionStream("gzip"))).json()
  const draw = async () => {
    const reply = await frame
    if (screenOwner != "room") return
    tellRoom({drawn: true}) // the next one travels while this is drawn
    mirrorFolds(reply.folds)
    await receive(reply)
    showOwnResult()
    pointToFigure(reply.figure)
    pointToPoll()
  }
  drawing = drawing.then(draw).catch(failToDraw)
}

// The figure that the presenter's link named comes into view, once it has been drawn.
function pointToFigure(name) {
  if (name == roomFigure || html.matches(".working")) return
  roomFigure = name
  cardNamed(name)?.scrollIntoView()
}

// A fold opens and closes with the presenter's, but an open poll stays in sight. In between, a student
// may read the folds without results.
function mirrorFolds(open) {
  const before = roomFolds
  roomFolds = open
  for (const fold of $$("[data-fold]")) {
    if (pollStage == "open" && $(".poll", fold)) continue
    const now = open.includes(fold.id)
    if (before ? now != before.includes(fold.id) : now || roomSettings.liveFolds.includes(fold.id)) fold.open = now
  }
}

function needsOwnVisit(message) {
  if (!message.folds) return Object.keys(message).length > 0
  const unseen = (id) => roomSettings.liveFolds.includes(id) && !roomFolds?.includes(id) && !$(`#${id} .poll`)
  return Boolean(roomFolds) && Object.entries(message.folds).some(([id, open]) => open && unseen(id))
}

requestFilters.push((message) => {
  if (!screenOwner && "query" in message) {
    screenOwner = shouldFollow() ? "room" : "visit"
    if (isOnStage()) Object.assign(message, stageRequest())
    setTimeout(follow)
    if (screenOwner == "room") return false
  }
  if (!screenOwner) return !shouldFollow()
  if (screenOwner == "room" && needsOwnVisit(message)) roomActions.explore()
  return screenOwner != "room"
})
