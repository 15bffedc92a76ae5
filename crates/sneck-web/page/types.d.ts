// The API's answers, as far as the page reads them. openapi.json describes them in full.

type Verdict = "allow" | "flag" | "contain" | "ask" | "deny";
/** What ran contained is counted as allowed. */
type CountedVerdict = Exclude<Verdict, "contain">;
type Counts = Record<CountedVerdict, number>;
type Child = Node | string | number | false | null | undefined | Child[];

/** A view's lifetime ends with its signal. */
type View = (context: { params: URLSearchParams; signal: AbortSignal }) => Child;

interface Status {
  command: string;
  running: boolean;
  records: number;
  indexed: number;
  unreadable: number;
  locked: boolean;
  frozen: boolean;
  observing: boolean;
  doors: number;
  approvals: string[];
  held: number[];
  pins_waiting: number;
  pins_version: string;
  halted_sessions: string[];
  policy_version: string;
  policy_error: string | null;
  verification: { state: string; lines: string[]; time: string } | null;
  /** A team's dashboard has only this, `frozen` and `policy_version`. */
  team: {
    person: { name: string; role: "viewer" | "administrator" };
    machines: Record<MachineState, number>;
    time: string;
  };
}

type MachineState = "ok" | "quiet" | "cut" | "rewritten" | "forked" | "left" | "revoked";

interface Machine {
  name: string;
  state: MachineState;
  agents: string[];
  installed_agents: Record<string, string>;
  policy_version: number | null;
  policy_unreadable: boolean;
  frozen: boolean;
  last_contact: string;
  joined: string;
  sneck_version: string | null;
  key: string;
  records: number;
  checkpoint: string | null;
  fault: { kind: MachineState; since: string; checkpoint: string | null } | null;
}

interface Invitation {
  name: string;
  reusable: boolean;
  expires: string;
}

interface Question {
  rule: string | null;
  tool: string | null;
  asked: number;
  machines: number;
  last_asked: string;
}

/** How the editor of a machine's policy differs from that of a team's. */
interface PolicyOwner {
  about: string;
  state: (file?: PolicyFile) => string;
  saver: (save: () => unknown) => HTMLButtonElement;
  saved: string;
  open: (action: Action) => unknown;
  /** How many actions the preview can be asked to replay. */
  depths?: number[];
  /** What the preview leaves out. */
  limits?: string;
}

interface Finding {
  name: string;
  verdict: Verdict;
  reason: string;
  evidence: number[];
}

interface Action {
  /** Only in a team's dashboard. */
  machine?: string;
  seq: number;
  time: string;
  session: string;
  agent: string;
  door: string;
  tool: string;
  summary: string | null;
  effects: string[];
  verdict: Verdict;
  rule: string;
  risk: number;
  findings: Finding[];
  changed: number;
  intent: number;
  outcome: "ok" | "error" | "cancelled" | "held" | "refused" | "unknown";
  duration_ms: number | null;
  answer: { approved: boolean } | null;
  observed: boolean;
  recovered: boolean;
  /** The page's own: a person can answer it now. */
  isWaiting?: boolean;
}

interface Page {
  actions: Action[];
  next: number | null;
  prompts: Record<number, string | null>;
}

interface Effect {
  kind: string;
  path?: string;
  host?: string;
  recipient?: string;
  sql?: string;
  amount?: string;
  unresolved?: string;
  tags?: string[];
  command?: string[];
  remote?: { place: string };
}

interface WholeAction {
  action: Action;
  arguments: string | null;
  result: string | null;
  answered: string | null;
  reason: string;
  effects: Effect[];
  risk_factors: { name: string; points: number }[];
  cut: boolean;
  result_cut: boolean;
  prompt: string | null;
  leaf: string;
  payload: "intact" | "changed" | "encrypted" | "pruned";
  rule_choices: { about: string; matchers: Record<string, string[]> }[];
}

type Subject = { action: number } | { session: string };

interface ChangedFile {
  path: string;
  change: "created" | "modified" | "deleted";
  lines: [added: number, removed: number] | null;
  patch: string;
  cut: string | null;
}

interface Diff {
  files: ChangedFile[];
  count: number;
  remarks: string[];
  withheld: string | null;
  diff_command: string;
  undo_command: string;
}

interface UndoStep {
  verb: "restore" | "remove" | "merge" | "leave";
  path: string;
  why: string | null;
}

interface UndoPlan {
  steps: UndoStep[];
  count: number;
  remarks: string[];
  confirmation: string | null;
}

interface UndoResult {
  seq: number;
  paths: number;
  failures: UndoStep[];
}

interface Approval {
  id: string;
  seq: number;
  agent: string;
  session: string;
  tool: string;
  arguments: string;
  effects: string[];
  rule: string;
  reason: string;
  risk: number;
  expires: string;
  asked_by_host: boolean;
  covers: { once: string; session?: string; project?: string; always?: string };
}

interface Grant {
  id: string;
  scope: string;
  holder: string | null;
  covers: string;
  uses: number;
  last_used: string | null;
}

interface Pin {
  server: string;
  identity: string;
  set: number;
  tool: string;
  state: string;
  detail: string | null;
  granted: string[] | null;
}

interface Session {
  id: string;
  agent: string;
  began: string;
  last: string;
  last_seq: number;
  prompt: string | null;
  counts: Counts;
}

interface Ranked {
  name: string;
  counts: Counts;
}

interface Activity {
  total: Counts;
  buckets: Counts[];
  agents: Ranked[];
  tools: Ranked[];
  rules: Ranked[];
}

interface Agents {
  agents: { name: string; last: string; counts: Counts }[];
  connected: { agent: string; door: string; server: string | null; set: number | null }[];
  tools: Pin[];
}

interface InstalledAgent {
  name: string;
  title: string;
  checks: { state: "ok" | "warn" | "fail"; finding: string; mend: string | null }[];
}

interface PolicyFile {
  path: string;
  text: string;
  version: string;
  defaults: string;
}

interface Mark {
  message: string;
  line: number;
  column: number;
  length: number;
}

interface Ruling {
  verdict: Verdict;
  rule: string;
}

interface Preview {
  replayed: number;
  changed: number;
  undecidable: number;
  no_longer_enforced: number;
  newly_enforced: number;
  changes: (Ruling & { action: Action; now: Ruling })[];
}

interface Limit {
  currency: string;
  per_payment: string;
  daily?: string | null;
  spent: string;
  headroom?: string | null;
}

interface Payment {
  seq: number;
  time: string;
  currency: string;
  amount: string;
  payee: string;
  state: "reserved" | "committed" | "released";
}

interface Spend {
  fault: string | null;
  limits: Limit[];
  payments: Payment[];
}

interface ModelTotals {
  calls: number;
  unpriced_calls: number;
  cost_usd: string;
  savings_estimate_usd: string | null;
}

interface Models {
  budget_usd: string | null;
  total: ModelTotals;
  routes: Record<string, ModelTotals>;
  minutes: Record<string, ModelTotals>;
}

interface Log {
  path: string;
  bytes: number;
  records: number;
  public_key: string;
  checkpoint: string;
  encrypted: boolean;
  retention: string | null;
}
