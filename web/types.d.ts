/* What the page's parts agree on. src/export/page/ writes the header. */

interface EventInfo {
  name: string;
  unit: string;
  weight: "period" | "delta" | "summed" | "exact";
  group: number;
  /** Stored values are this many times the real ones. */
  divisor: number;
  /** The correction for multiplexing. */
  scale: number;
  /** The nanoseconds on a CPU that one stored unit stands for, or 0. */
  runningNs: number;
  waiting: "" | "blocked" | "ready";
  /** The waiting that one stack stands for; 0 if each wait has its own. */
  waitGrain: number;
  hasAccesses: boolean;
  periodMissing: boolean;
  samples: number;
  total: number;
  shown: boolean;
}

interface MetricInfo {
  name: string;
  expr: string;
  description: string;
  scale: number;
  unit: string;
  /** 1 if higher is better, -1 if lower is, else 0. */
  better: number;
}

interface StoredMetric extends MetricInfo {
  /** Over input0, input1 and so on. */
  formula: string;
  inputs: number[][];
  numerator: number;
  denominator: number;
  wholeRunOnly: boolean;
}

interface Metric extends MetricInfo {
  /** Each input is the sum of these events. */
  inputs: number[][];
  /** Places in `inputs` if the metric is a plain ratio, else -1. */
  numerator: number;
  denominator: number;
  wholeRunOnly: boolean;
  evaluate(inputs: number[]): number;
}

interface Header {
  kind: "profile" | "comparison";
  title: string;
  origin: string;
  warnings: string[];
  /** Lines that must be seen: filters, verdicts and gates; and gates that failed. */
  notes: string[];
  alarms: string[];
  /** The options that left out stacks or frames. */
  filters: string;
  modules: string[];
  /** Families of code that get a colour, the heaviest first. */
  groups: string[];
  groupsAreModules: boolean;
  labels: number;
  nodes: number;
  /** The nodes that are threads and not functions. */
  threadNodes?: number[];
  start: {
    width: string; color: string; bottomUp?: boolean; pivots?: number[]; sortMetric?: string; sortByTotal?: boolean;
    ascending?: boolean;
  };
}

interface ProfileHeader extends Header {
  events: EventInfo[];
  metrics: StoredMetric[];
  /** Every spelling that a formula may use, and its events. */
  spellings: [string, number[]][];
  literals: Record<string, number | null>;
  cpuid: string;
  tasks: { name: string; tid: number; pid: number }[];
  taskWaits: number[];
  transitions: number;
  /** Group, thread and count. */
  taskTransitions: [number, number, number][];
  slices: number;
  slicesPerBlock: number;
  sliceNs: number;
  firstSlice: number;
  /** When slice 0 begins, on the recording's clock. */
  startSeconds: number;
  startNs: number;
  /** A name of data, and the node whose memory samples touched it. */
  data: [string, number][];
  /** The functions whose code the page holds. */
  sources: string[];
  diagnosis?: { findings: Finding[]; remarks: string[]; warnings: string[] };
  /** More columns by function, with a value for each label. */
  extra: { name: string; isCounter: boolean; values: (number | null)[] }[];
}

interface Finding {
  function: string | null;
  /** That of waiting which shows it, if any. */
  event: string | null;
  bottleneck: string;
  heading: string;
  lines: { label: string; text: string; isCode: boolean }[];
}

/* The JSON of `annotate`. */
interface AnnotatedFigures {
  events: Record<string, number>;
  metrics: Record<string, { value: number | null; low: number | null; high: number | null; trust: Trust | null }>;
}

interface AnnotatedRow {
  file: string | null;
  line: number | null;
  source?: string | null;
  address?: string;
  text?: string | null;
  data?: string | null;
  self: AnnotatedFigures | null;
}

interface AnnotatedBody {
  name: string;
  inlined_into: string | null;
  self: AnnotatedFigures;
  lines: AnnotatedRow[];
  instructions: AnnotatedRow[];
}

interface Annotation {
  warnings: string[];
  skid: string | null;
  functions: AnnotatedBody[];
}

interface ComparisonHeader extends Header {
  /** Otherwise rows lie side by side, and a frame stands for its self amounts. */
  isTree: boolean;
  isInverted: boolean;
  /** Whether each side has runs enough for a verdict. */
  showsNoise: boolean;
  columns: (MetricInfo & { isEvent: boolean })[];
}

/** Some stacks: those that end in one of the nodes or, if inclusive, below one. No stack is in it twice. */
interface Region {
  nodes: Uint32Array;
  inclusive: boolean;
}

type Trust = "ok" | "few" | "smeared" | "unknown";

interface Estimate {
  value: number;
  low: number;
  high: number;
  trust: Trust;
}

/** How to fill a frame: by `tone` from -1 to 1 on the scale, else by `group`, else blank; then a pattern on top. */
interface Look {
  tone?: number;
  group?: number;
  mark?: "few" | "smeared" | "new" | "vanished";
}

interface Legend {
  title: string;
  /** From the cool end to the warm end. */
  ticks: string[];
  ends: [string, string];
  keys: { text: string; look: Look }[];
  remark?: string;
}

/** One figure as it is shown. `hint` has it in full. */
interface Figure {
  text: string;
  note?: string;
  hint?: string;
  style?: string;
  share?: number;
  look?: Look;
}

interface Sheet {
  heads: string[];
  rows: { name: string; hint: string; active: boolean; figures: Figure[] }[];
}

interface Column {
  key: string;
  title: string;
  note: string;
  width: number;
  isLowWorst?: boolean;
  /** Rows go by tier, then by value either way, then by the larger tie. */
  rank(row: number): { tier: number; value: number; tie: number };
  figure(row: number): Figure;
}

/** The table under the graph. A row is a label, or a node where `byPath` says so. */
interface Listing {
  byPath: boolean;
  rows: number[];
  columns: Column[];
}

/** All that the user chose. Frames are paths of labels from the root. */
interface State {
  bottomUp: boolean;
  pivots: number[];
  width: string;
  color: string;
  formulas: string[];
  tasks: number[] | null;
  /** The slices that count, and those that the timeline shows: the first, and one past the last. */
  time: number[] | null;
  window: number[] | null;
  search: string;
  zoom: number[];
  /** The part of the zoomed frame that is in sight, as two fractions. */
  span: number[] | null;
  selected: number[] | null;
  /** The label of the selected function, or -1. */
  picked: number;
  sort: string;
  ascending: boolean;
  pane: string;
  theme: string;
}

/** A profile or a comparison under the user's choices: all that the views draw from. */
interface Scene {
  widths: string[];
  width: string;
  colors: string[];
  color: string;
  legend: Legend;
  weigh(region: Region): number;
  /** The nodes where stacks end, if the graph can be inverted. */
  leaves?: Uint32Array;
  look(region: Region, label: number): Look;
  sheet(parts: [string, Region][], brief: boolean): Sheet;
  totals(): [string, Figure][];
  /** One line on the stacks that a search found. */
  summary(region: Region, within: Region): string;
  presence?(region: Region): string;
  listing(): Listing;
}
