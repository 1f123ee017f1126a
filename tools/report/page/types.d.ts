// The data that write_html.cpp puts in the page, and the part of Chart.js that the page uses.

interface Totals {
  calls: number;
  run_ns: number;
  net_saved_ns: number;
  trial_ns: number;
  blocked_ns: number;
  worker_ns: number;
  shared_ns: number;
}

interface Misses {
  level: string;
  predicted: number | null;
  measured: number | null;
  source: string;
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
  median_ns: number | null;
  low_ns: number | null;
  high_ns: number | null;
  speed_up: number | null;
  sampled_share: number | null;
  misses: Misses[];
  lines: { line: number; misses: { level: string; predicted: number }[] }[];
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

interface Shape {
  kernel: string;
  location: string;
  label: string;
  flops: number;
  winner: number;
  totals: Totals;
  refusal: Remark | null;
  remarks: Remark[];
  source: { first_line: number; lines: string[] };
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
  lacks_baseline: boolean;
  predicted_saved_ns: number | null;
  run_ns: number;
  totals: Totals;
  shapes: Shape[];
  shape_count: number;
  roofs: { gigaflops: number; bandwidth: Record<string, number | undefined> } | null;
  notes: { level: string; text: string }[];
  warnings: string[];
}

/** What the reader has chosen to look at. */
interface View {
  report: TraceReport;
  shape: Shape;
  variant: Variant;
  level: string;
}

type Content = Node | string;

interface Column {
  heading: string;
  className: string;
  cell: (variant: Variant) => Content;
  key: (variant: Variant) => number | string | null;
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
