// What a profile's page may hold beside its samples: the data that they touched, source, and diagnose's findings.

import { Cells } from "./cells.js";

export class Attachments {
  /** @param {import("./payload.js").Payload} payload */
  constructor(payload) {
    const header = /** @type {ProfileHeader} */ (payload.header), { diagnosis } = header;
    this.header = header;
    /** A node of these is a place in the header's `data`. */
    this.dataCells = new Cells(payload, header.data.length);
    /** @type {Map<string, string>} */
    this.sources = new Map(header.sources.map(name => [name, payload.text()]));
    this.findings = diagnosis ? diagnosis.findings : [];
    /** By node, on a CPU and off it: the finding that it belongs to, counted from 1. */
    this.owners = diagnosis ? [payload.indexes(header.nodes), payload.indexes(header.nodes)] : [];
    this.bottlenecks = [...new Set(this.findings.map(finding => finding.bottleneck))];
  }

  /**
   * @param {string} name
   * @returns {Annotation | null}
   */
  source(name) {
    return JSON.parse(this.sources.get(name) || "null");
  }

  /**
   * What a region's memory samples touched: each name's value of each event.
   * @param {import("./subset.js").Subset} subset
   * @param {Region} region
   */
  touched({ filter, profile: { tree } }, { nodes, inclusive }) {
    const { dataCells: cells, header } = this, inside = new Uint8Array(header.data.length && tree.size);
    /** @type {Map<string, number[]>} */
    const sums = new Map();
    if (header.data.length) nodes.forEach(node => inside.fill(1, node, inclusive ? tree.end[node] : node + 1));
    header.data.forEach(([name, node], place) => {
      for (let cell = cells.starts[place]; inside[node] && cell < cells.starts[place + 1]; cell++) {
        if (!filter.part(cells, cell)) continue;
        const values = sums.get(name) || header.events.map(() => 0);
        values[cells.event[cell]] += cells.value[cell];
        sums.set(name, values);
      }
    });
    return sums;
  }

  /**
   * The finding that a frame belongs to, or -1. One that stands for several nodes has the first that any of them has.
   * @param {Region} region
   * @param {number} label
   * @param {import("./tree.js").CallTree} tree
   * @param {boolean} ofWaiting
   */
  owner({ nodes }, label, tree, ofWaiting) {
    const owners = this.owners[Number(ofWaiting)];
    if (!owners || label < 0) return -1;
    const own = tree.label[nodes[0]] === label ? nodes : tree.functions.region(label, true).nodes;
    const found = own.reduce((first, node) => Math.min(first, owners[node] || Infinity), Infinity) - 1;
    if (found === Infinity) return -1;
    // A library's function that also works for others is not one finding's.
    return this.findings[found].function === tree.names[label] || own.every(node => owners[node]) ? found : -1;
  }
}
