// The data that write_html.cpp puts in the page, and the part of Chart.js that the page uses.

interface Totals {
  calls: number;
  run_ns: number;
  net_saved_ns: number;
  estimated_unwatched_ns: number;
}

interface Misses {
  level: string;
  predicted: number | null;
  measured: number | null;
  source: string;
  predicted_cold?: number | null;
  beside?: Misses;
}

/** Start, call and time, then a count for each of the process's events. */
type Sample = [number, number, number, ...(number | null)[]];

interface Variant {
  id: number;
  schedule: string;
  vector_width: number;
  loop_order: string;
  loops: string;
  state: string;
  calls: number;
  timed_calls: number;
  median_ns: number | null;
  low_ns: number | null;
  high_ns: number | null;
  speed_up: number | null;
  sampled_share: number | null;
  guessed_share: number | null;
  misses: Misses[];
  lines: { line: number; misses: { level: string; predicted: number }[] }[];
  arrays: { line: number; array: string; misses: { level: string; predicted: number; simulated: number | null }[] }[];
  verdicts: { level: string; finding: string; response: string }[];
  samples: Sample[];
}

interface Remark {
  line: number;
  text: string;
}

interface Refusal {
  schedule: string;
  reason: string;
  line: number;
  unknown: boolean;
}

interface Compile extends Refusal {
  at_ns: number;
  ns: number;
  outcome: string;
}

type OutcomeName = "won" | "no_gain" | "not_tried" | "refused" | "no_region" | "outside_loops";

interface Finding {
  outcome: OutcomeName;
  reason: string;
  reason_line: number;
  advice: string;
}

interface Time {
  time_ns: number;
  /** Part of it is an estimate. */
  estimated?: boolean;
}

interface Outcome {
  outcome: OutcomeName;
  winner: number;
  speed_up: number | null;
}

interface ShapeRow extends Outcome, Time {
  label: string;
  saved_ns: number | null;
  /** Of its details among the report's shapes, if the page had room for them. */
  index: number | null;
}

interface Loop extends Time {
  kernel: string;
  location: string;
  is_run: boolean;
  /** False for the code of a function outside its loops. */
  is_loop: boolean;
  /** Of the loop whose time includes this one's. */
  outer_line: number | null;
  finding: Finding;
  saved_ns: number | null;
  shape_count: number;
  won_count: number;
  /** Empty for a place that only the profiler saw. */
  shapes: ShapeRow[];
}

interface Note {
  level: string;
  text: string;
  subjects: string[];
}

interface Shape extends Finding {
  id: number;
  region: number;
  line: number;
  kernel: string;
  location: string;
  label: string;
  flops: number;
  winner: number;
  totals: Totals;
  refusal: Remark | null;
  remarks: Remark[];
  /** The loop's own lines come first. */
  source: { first_line: number; lines: string[] }[];
  variants: Variant[];
  swaps: { at_ns: number; call: number; from: number; to: number; reason: string }[];
  compiles: Compile[];
  refused_schedules: Refusal[];
}

interface Process {
  command: string[];
  host: string;
  cpu: string;
  mode: string;
  fp: string;
  threads: number;
  counters_note: string;
  events: string[];
}

interface TraceReport {
  processes: [Process];
  process_count: number;
  /** Sentences on what tuning cost, and on what was lost to busy processors. */
  cost: string;
  busy_note: string;
  lacks_baseline: boolean;
  predicted_saved_ns: number | null;
  run_ns: number;
  /** What the shares are shares of. */
  whole_ns: number;
  speed_up: number | null;
  coverage: Record<OutcomeName | "elsewhere", number>;
  has_profile: boolean;
  elsewhere_note: string;
  next_command: string;
  estimated_share: number;
  totals: Totals;
  shapes: Shape[];
  loops: Loop[];
  loop_count: number;
  complete: boolean;
  agreement_factor: number;
  roofs: { gigaflops: number; bandwidth: Record<string, number | undefined> } | null;
  notes: Note[];
  warnings: string[];
}

/** What the reader has chosen to look at. */
interface Chosen {
  shape: Shape;
  variant: Variant;
  level: string | null;
}

/** The same, with a level that the shape has. */
interface View {
  report: TraceReport;
  shape: Shape;
  variant: Variant;
  level: string;
}

type Content = Node | string;

interface Column<Item> {
  heading: string;
  className: string;
  cell: (item: Item) => Content;
  /** Without it, the column does not sort. */
  key?: (item: Item) => number | string | null;
  largestFirst?: boolean;
}

interface Order {
  column: number;
  sign: number;
}

interface Point {
  x: number;
  y: number;
  label?: string;
}

interface Series {
  label: string;
  data: Point[];
  [option: string]: unknown;
}

interface Axis {
  title: string;
  format: (value: number) => string;
  logarithmic: boolean;
  min?: number;
  max?: number;
}

declare class Chart {
  constructor(canvas: HTMLCanvasElement, configuration: object);
  static defaults: { color: string; borderColor: string };
  static instances: Record<string, Chart>;
  destroy(): void;
}
