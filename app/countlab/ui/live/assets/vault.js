// Keeps the values that are too large for session storage, such as a file, in IndexedDB.
// That outlasts the tab, so they are encrypted there, and the key is in the tab's storage alone.
// Browsers encrypt only for https and localhost: elsewhere nothing is kept here.

const LARGE_LENGTH = 1_000_000
const VAULT_MS = 24 * 3600_000
const CIPHER = "AES-GCM"

const vaulted = new Map() // by name: its text, and once that is stored the ticket that gets it back

async function inVault(use) {
  const opening = indexedDB.open("countlab")
  opening.onupgradeneeded = () => opening.result.createObjectStore("values")
  await new Promise((onsuccess, onerror) => Object.assign(opening, {onsuccess, onerror}))
  const transaction = opening.result.transaction("values", "readwrite")
  const asked = use(transaction.objectStore("values"))
  opening.result.close()
  await new Promise((oncomplete, onabort) => Object.assign(transaction, {oncomplete, onabort}))
  return asked.result
}

async function cipherOf({secret}) {
  const key = await crypto.subtle.importKey("raw", new Uint8Array(secret), CIPHER, false, ["encrypt", "decrypt"])
  return [{name: CIPHER, iv: new Uint8Array(12)}, key] // each key encrypts once
}

// Does nothing if the browser refuses: `remember` then says that the value is lost.
async function deposit(name, text) {
  const before = vaulted.get(name)
  if (before?.text === text || (!before && !(text?.length > LARGE_LENGTH))) return
  const entry = {text}
  vaulted.set(name, entry)
  try {
    if (before?.ticket) await inVault((store) => store.delete(before.ticket.id))
    if (!(text?.length > LARGE_LENGTH)) return
    const ticket = {id: [Date.now(), Math.random()], secret: [...crypto.getRandomValues(new Uint8Array(16))]}
    const sealed = await crypto.subtle.encrypt(...(await cipherOf(ticket)), new TextEncoder().encode(text))
    await inVault((store) => {
      store.delete(IDBKeyRange.upperBound([Date.now() - VAULT_MS]))
      return store.put(sealed, ticket.id)
    })
    entry.ticket = ticket
  } catch {}
}

// Returns the values that are not in the vault, and the tickets of those that are.
function withTickets(set) {
  const rest = {...set}, tickets = {}
  for (const [name, {text, ticket}] of vaulted) {
    if (!ticket || text !== set[name]) continue
    tickets[name] = ticket
    delete rest[name]
  }
  return {set: rest, tickets}
}

async function withdraw(name, ticket) {
  const sealed = await inVault((store) => store.get(ticket.id))
  const text = new TextDecoder().decode(await crypto.subtle.decrypt(...(await cipherOf(ticket)), sealed))
  vaulted.set(name, {text, ticket})
  return text
}
