// Shortens the names on an axis, so that they can still be told apart.

const wordsOf = (name) => name.match(/.[^\s_.[-]*[\s_.-]*/gs) ?? []

function counted(items) {
  const counts = new Map()
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1)
  return counts
}

// A name keeps its rarest words, since those tell it from the others.
function shortened(name, room, uses) {
  if (name.length <= room) return name
  const words = wordsOf(name)
  const spell = (kept) => words.map((word, at) => kept.includes(at) ? word : "…").join("").replace(/[\s_.-]*…+/g, "…")
  const [rarest, ...others] = [...words.keys()].sort((a, b) => uses.get(words[a]) - uses.get(words[b]))
  const kept = [rarest]
  for (const at of others) if (spell([...kept, at]).length <= room) kept.push(at)
  const [text, half] = [spell(kept), Math.max(Math.floor((room - 1) / 2), 1)]
  return text.length > room ? `${text.slice(0, half)}…${text.slice(-half)}` : text
}

// Names that would look alike get more room.
function cutApart(names, room) {
  const distinct = [...new Set(names)]
  const uses = counted(distinct.flatMap(wordsOf))
  const short = new Map()
  for (let alike = distinct, allowed = room; alike.length; allowed++) {
    for (const name of alike) short.set(name, shortened(name, allowed, uses))
    const counts = counted(short.values())
    alike = distinct.filter((name) => counts.get(short.get(name)) > 1)
  }
  return names.map((name) => short.get(name))
}
