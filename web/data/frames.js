// The frames of the graph. They are made only when wide enough to see, as a whole inverted tree would be huge.

import { EVERYTHING } from "./tree.js";

export class Frame {
  /**
   * @param {Frame | null} parent
   * @param {number} label -1 for the root
   * @param {Region} region
   * @param {Uint32Array} tips for each node of the region, the node that this frame stands for
   * @param {number} weight
   */
  constructor(parent, label, region, tips, weight) {
    this.parent = parent;
    this.label = label;
    this.region = region;
    this.tips = tips;
    this.weight = weight;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = 0;
    /** @type {Frame[] | null} */
    this.children = null;
    /** @type {Look | null} */
    this.look = null;
  }

  /** The labels from the root down. */
  path() {
    const labels = [];
    for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent) labels.push(frame.label);
    return labels.reverse();
  }
}

export class FrameTree {
  /**
   * @param {import("./tree.js").CallTree} tree
   * @param {Scene} scene
   * @param {boolean} inverted whether a frame's children are its callers
   * @param {number[]} pivots the functions to start at, if any
   */
  constructor(tree, scene, inverted, pivots) {
    this.tree = tree;
    this.scene = scene;
    this.inverted = inverted;
    this.places = new Uint32Array(tree.names.length);
    const region = pivots.length ? tree.containing(tree.mark(pivots)) : EVERYTHING;
    this.root = new Frame(null, -1, region, region.nodes, scene.weigh(region));
  }

  /**
   * The heaviest first, and none that weighs nothing.
   * @param {Frame} frame
   */
  children(frame) {
    if (frame.children) return frame.children;
    const { nodes, inclusive } = frame.region, { leaves } = this.scene;
    let children;
    if (!frame.parent && frame.region !== EVERYTHING) {
      children = this.split(frame, nodes, nodes, inclusive);
    } else if (!frame.parent && this.inverted && leaves) {
      children = this.split(frame, leaves, leaves, false);
    } else if (this.inverted) {
      children = this.split(frame, nodes, frame.tips.map(tip => this.tree.parent[tip]), inclusive);
    } else {
      const callees = this.callees(nodes);
      children = this.split(frame, callees, callees, true);
    }
    children.sort((a, b) => b.weight - a.weight || a.label - b.label);
    let start = frame.start;
    for (const child of children) {
      child.start = start;
      start += child.weight;
    }
    frame.children = children;
    return children;
  }

  /** @param {Uint32Array} nodes */
  callees(nodes) {
    const { end } = this.tree, found = [];
    for (const node of nodes) {
      for (let child = node + 1; child < end[node]; child = end[child]) found.push(child);
    }
    return new Uint32Array(found);
  }

  /**
   * Makes a frame for each label among the tips, by a counting sort. A tip of 0 is a stack that has ended.
   * @param {Frame} parent
   * @param {Uint32Array} nodes
   * @param {Uint32Array} tips
   * @param {boolean} inclusive
   */
  split(parent, nodes, tips, inclusive) {
    const { places } = this, { label } = this.tree, labels = [];
    for (let i = 0; i < tips.length; i++) {
      if (tips[i] && !places[label[tips[i]]]++) labels.push(label[tips[i]]);
    }
    let size = 0;
    for (const each of labels) {
      const count = places[each];
      places[each] = size;
      size += count;
    }
    const sortedNodes = new Uint32Array(size), sortedTips = tips === nodes ? sortedNodes : new Uint32Array(size);
    for (let i = 0; i < tips.length; i++) {
      if (!tips[i]) continue;
      const place = places[label[tips[i]]]++;
      sortedNodes[place] = nodes[i];
      sortedTips[place] = tips[i];
    }
    const frames = [];
    let first = 0;
    for (const each of labels) {
      const region = { nodes: sortedNodes.subarray(first, places[each]), inclusive };
      const weight = this.scene.weigh(region);
      const ownTips = tips === nodes ? region.nodes : sortedTips.subarray(first, places[each]);
      if (weight > 0) frames.push(new Frame(parent, each, region, ownTips, weight));
      first = places[each];
      places[each] = 0;
    }
    return frames;
  }

  /**
   * The frame at a path, or its nearest ancestor that is in the graph.
   * @param {number[]} path
   */
  find(path) {
    let frame = this.root;
    for (const label of path) {
      const child = this.children(frame).find(each => each.label === label);
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  /**
   * The outermost frames with a marked label, the heaviest first, leaving out slivers.
   * @param {Uint8Array} marked
   */
  matches(marked) {
    const found = [], pending = [this.root], least = this.root.weight / 20000;
    for (let frame; (frame = pending.pop());) {
      if (marked[frame.label]) found.push(frame);
      else for (const child of this.children(frame)) if (child.weight >= least) pending.push(child);
    }
    return found.sort((a, b) => b.weight - a.weight || a.start - b.start);
  }

  /** @param {Frame} frame */
  look(frame) {
    return frame.look || (frame.look = this.scene.look(frame.region, frame.label));
  }
}
