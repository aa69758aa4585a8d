// The poll, and the class as an ensemble.

let classSettings // what the Ensemble page was last told of the class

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
  const {tally, run, ensemble} = active ? roomStatus : {}
  for (const poll of active ? $$(".poll") : []) showPoll(poll, student)
  html.classList.toggle("in-ensemble", Boolean(active && $("#room-run") && (!student || role.following)))
  if (JSON.stringify(ensemble) != JSON.stringify(classSettings)) {
    classSettings = ensemble
    if (ensemble && screenOwner) request({set: {...ensemble}})
  }
  showOwnResult()
  return {
    polling: active,
    revealed: tally,
    asking: !student && !tally,
    asked: !student && tally,
    running: active && student && role.following,
    ready: !run,
    ran: run,
  }
}

function showPoll(poll, student) {
  const {tally, right, because = "", vote, answered, here} = roomStatus
  const total = Object.values(tally ?? {}).reduce((sum, votes) => sum + votes, 0)
  for (const button of $$("[data-act=vote]", poll)) {
    const votes = tally?.[button.value] ?? 0
    const share = `${Math.round((100 * votes) / (total || 1))}%`
    button.disabled = !student || Boolean(tally)
    button.ariaPressed = button.value == vote
    button.classList.toggle("right", button.value == right)
    button.style.setProperty("--share", share)
    setText($("b", button), tally ? `${button.value == right ? "✓ " : ""}${votes} (${share})` : "")
  }
  $(".text", poll).innerHTML = because
  typeset(poll)
  let note = `${answered} of ${Math.max(here, answered)} answered.`
  if (student && tally) note = vote ? (vote == right ? "You were right." : "The answer with ✓ is the right one.") : ""
  else if (student) note = vote ? "Counted. You can change it until the presenter reveals the answer." : "Choose one. Your answer is anonymous."
  setText($(".note", poll), note)
  const fold = poll.closest("details")
  if (student && fold && !poll.dataset.opened) fold.open = poll.dataset.opened = true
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
