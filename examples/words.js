// Finds the commonest word of a made-up text, and is slower than it need be: see docs/guides/managed-runtime.md.
"use strict";

function makeWords(count) {
  return Array.from({ length: count }, (_, i) => `word${(i * 7919) % 4001}`);
}

function countWord(words, wanted) {
  let count = 0;
  for (const word of words) count += word === wanted ? 1 : 0;
  return count;
}

function commonest(words) {
  let best = { word: "", count: 0 };
  for (const word of new Set(words)) {
    const count = countWord(words, word);
    if (count > best.count) best = { word, count };
  }
  return best;
}

console.log(commonest(makeWords(60000)));
