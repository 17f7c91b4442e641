// Short forms of names, which keep the part that tells functions apart.

/**
 * Empties the outermost brackets of a C++, Rust or Java name, except Rust's leading <Type as Trait>.
 * @param {string} name
 */
function withoutArguments(name) {
  let kept = "", depth = 0;
  for (const part of name.match(/operator ?(?:\(\)|[<>=-]+)|->|[<>()]|\w+|[^<>()\w-]+|-/g) || []) {
    const opens = part === "<" || part === "(";
    if (opens && (depth || /(?:[\w)]|operator ?[^\w ]+ ?)$/.test(kept.slice(-16)))) depth++;
    else if (depth && (part === ">" || part === ")")) depth--;
    else if (!depth) kept += part;
  }
  return depth ? name : kept.replace(/ (?:const)?$/, "");
}

/**
 * Ever shorter forms of a name.
 * @param {string} name
 */
export function shortForms(name) {
  const script = /^(?:JS|LazyCompile|Function|Script|Eval):[*~^+]?'?(\S*) (?:\S*\/)?(\S+)$/.exec(name);
  if (script) return [`${script[1] || "(anonymous)"} ${script[2]}`, script[1] || script[2]];
  const java = /^L?((?:[a-z]\w*\/)+)([\w$]+)(?:;\.|;?:{1,3}\.?|\.(?=[\w$<>]+(?:$|\(|_\[)))([\w$<>]+)/.exec(name);
  if (java) {
    const [, path, type, method] = java;
    return [`${path}${type}.${method}`, `${type}.${method}`, method];
  }
  if (name.startsWith("[")) return [name];
  const plain = withoutArguments(name), scopes = plain.replace(/^\S*\//, "").split(/:{2,3}/);
  return [name, plain, scopes.slice(-2).join("::"), scopes[scopes.length - 1]].filter(form => form);
}
