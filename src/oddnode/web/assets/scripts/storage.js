// What outlasts a reload. Where the browser refuses to store anything, it lasts as long as the tab.

const inMemory = new Map();

export function recall(name) {
  try {
    return inMemory.get(name) ?? JSON.parse(localStorage.getItem(name));
  } catch {
    return null;
  }
}

export function remember(name, value) {
  try {
    localStorage.setItem(name, JSON.stringify(value));
    inMemory.delete(name);
  } catch {
    inMemory.set(name, value);
  }
}
