// Spins in innerLoop under outerCall for the given number of seconds.
function innerLoop(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (sum * 31 + i) | 0;
  return sum;
}

function outerCall(seconds) {
  for (const end = Date.now() + 1000 * seconds; Date.now() < end;) innerLoop(1e7);
}

innerLoop(1e7);
console.log("ready");
outerCall(Number(process.argv[2]));
