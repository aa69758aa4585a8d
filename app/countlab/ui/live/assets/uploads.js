// Sends the files that a visitor chooses, and lists those that the server then holds (uploads.py).

const BETWEEN_NAMES = " / "
const sentFiles = new Map() // base64 by name, so that a reload can send all that are held

const fileNames = (text) => (text ? text.split(BETWEEN_NAMES) : [])

const asBase64 = (file) => new Promise((resolve, reject) => {
  const reader = new FileReader()
  reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "")
  reader.onerror = reject
  reader.readAsDataURL(file)
})

async function upload(name, input) {
  const files = [...input.files]
  input.value = "" // so that the same file can be chosen again after editing it
  if (!files.length) return
  const size = files.reduce((sum, file) => sum + file.size, 0)
  html.classList.add("asking")
  const texts = size <= input.dataset.max && (await Promise.all(files.map(asBase64)).catch(() => null))
  const names = files.map((file) => file.name).join(BETWEEN_NAMES)
  request(texts ? {set: {[name]: texts.join(), [input.dataset.nameTo]: names}} : {unsent: {[name]: size}})
}

function showFiles(list, text) {
  const {control: nameTo, of: name} = list.dataset
  const held = fileNames(text)
  for (const file of sentFiles.keys()) if (!held.includes(file) && !(name in unanswered())) sentFiles.delete(file)
  keepUnlinked(name, held.length ? held.map((file) => sentFiles.get(file)).join() : null)
  list.replaceChildren(...held.map((file) => {
    const item = list.nextElementSibling.content.firstElementChild.cloneNode(true)
    $("span", item).textContent = file
    const button = $("button", item)
    button.ariaLabel = button.title = `Remove ${file}`
    button.onclick = () => request({set: {[nameTo]: held.filter((other) => other != file).join(BETWEEN_NAMES)}})
    return item
  }))
}

requestFilters.push(({set = {}}) => {
  for (const {dataset} of $$("[data-kind=files]")) {
    const names = fileNames(set[dataset.control])
    set[dataset.of]?.split(",").forEach((text, index) => void sentFiles.set(names[index], text))
  }
  return true
})
