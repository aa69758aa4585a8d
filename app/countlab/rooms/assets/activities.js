// The poll, and the class as an ensemble.

let classSettings // what the Ensemble page was last told of the class
let pollStage, pollIsNews, unconfirmedVote

function placeActivities() {
  for (const guess of $$("[data-control=guess]")) guess.before($("#room-poll").content.cloneNode(true))
  if (!$("#room-run")) return
  $("[data-control=students]").before($("#room-round").content.cloneNode(true))
  $("#room-run form").onsubmit = (event) => {
    event.preventDefault()
    tellRoom({run: $("#room-run input").value})
  }
}

// Returns which of their states hold.
function showActivities(student) {
  const active = roomStatus?.page == roomSettings.path && !roomIsDown && (student || isOnStage())
  const {poll, tally, run, ensemble} = active ? roomStatus : {}
  if (active) notePollStage(poll, student)
  for (const box of active ? $$(".poll") : []) showPoll(box, student)
  html.classList.toggle("in-ensemble", Boolean(active && $("#room-run") && (!student || role.following)))
  if (JSON.stringify(ensemble) != JSON.stringify(classSettings)) {
    classSettings = ensemble
    if (ensemble && screenOwner) request({set: {...ensemble}})
  }
  showOwnResult()
  return {
    polling: active,
    asked: poll || !student,
    revealed: tally,
    "can-ask": !student && !poll,
    "can-reveal": !student && poll == "open",
    "can-repeat": !student && tally,
    running: active && student && role.following,
    ready: !run,
    ran: run,
  }
}

// A poll that opens, or is revealed, comes into view. One that was over before the student came does not.
function notePollStage(stage, student) {
  if (stage !== pollStage) pollIsNews = student && role.following && (stage == "open" || pollStage == "open")
  if (stage !== pollStage || roomStatus.vote == unconfirmedVote) unconfirmedVote = null
  pollStage = stage
}

function pointToPoll() {
  const poll = pollIsNews && !html.matches(".loading") && $(".poll:not([hidden], [hidden] *)")
  if (!poll) return
  pollIsNews = false
  poll.closest("details")?.setAttribute("open", "")
  poll.closest(".card").scrollIntoView({block: "center"})
}

function sendVote(answer) {
  unconfirmedVote = answer
  tellRoom({vote: answer, page: roomSettings.path})
  showRoom()
}

function pollNote(student) {
  const {tally, right, vote, answered, here} = roomStatus
  if (!pollStage) return student ? "The presenter has not opened this poll yet." : "The class cannot answer yet."
  if (!student) return `${answered} of ${Math.max(here, answered)} answered.`
  if (tally) return vote ? (vote == right ? "You were right." : "The answer with ✓ is the right one.") : ""
  if (unconfirmedVote) return "Sending… It is not counted yet."
  return vote ? "Counted. You can change it until the presenter reveals the answer." : "Choose one. Your answer is anonymous."
}

function showPoll(poll, student) {
  const {tally, right, because = "", vote} = roomStatus
  const total = Object.values(tally ?? {}).reduce((sum, votes) => sum + votes, 0)
  for (const button of $$("[data-act=vote]", poll)) {
    const votes = tally?.[button.value] ?? 0
    const share = `${Math.round((100 * votes) / (total || 1))}%`
    button.disabled = !student || Boolean(tally)
    button.ariaPressed = button.value == (unconfirmedVote ?? vote)
    button.classList.toggle("right", button.value == right)
    button.style.setProperty("--share", share)
    setText($("b", button), tally ? `${button.value == right ? "✓ " : ""}${votes} (${share})` : "")
  }
  $(".text", poll).innerHTML = because
  typeset(poll)
  setText($(".note", poll), pollNote(student))
}

// The presenter's page has worked out every experiment, and each student reads their own there.
function showOwnResult() {
  if (!$("#room-result") || !roomStatus?.run) return
  const own = $(`template[data-experiment="${roomStatus.run}"]`)
  $("#room-result").ariaBusy = !own || own.parentElement.ariaBusy == "true"
  const content = own?.innerHTML ?? "Running…"
  if ($("#room-result").innerHTML != content) $("#room-result").innerHTML = content
}

// A link or Reset would otherwise put simulated students in place of the real ones.
requestFilters.push((message) => {
  if (isOnStage() && $("#room-run") && ("query" in message || message.press)) {
    message.set = {...message.set, ...(classSettings ?? {students: "0"})}
  }
  return true
})
