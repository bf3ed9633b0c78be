import type { Inspection } from '../model/api/details.ts';
import type { Job } from '../model/api/requests.ts';
import type { Assignment, UnitEvent, UnitIdentity, UnitReport } from '../model/unit.ts';
import type { Value } from '../model/value.ts';

/** Printed on a line of its own once the stream leads to the agent. Whatever comes before it is a login's noise. */
export const ATTACHED = 'billet:attached';

/**
 * Identifies the calling controller. It is sent once, since the agent ends a connection when it accepts a later caller.
 */
export interface Authority {
  store: string;
  epoch: number;
}

export interface UnitUpdate {
  report: UnitReport;
  /** The unit's latest few events, of which the controller may have seen some before. */
  events: UnitEvent[];
}

export interface JobResult {
  ok: boolean;
  message: string;
  output: string[];
}

/**
 * What a controller asks of an agent. A controller speaks only to the agent of its own build, and replaces any other;
 * so `hello` and `retire` are the only calls that must stay as they are for ever.
 */
export interface AgentCalls {
  hello(caller: Authority): { build: string; pid: number };
  /** The agent exits, and leaves its services running. */
  retire(): void;
  ping(): void;
  /** The state of the machine and of every unit. From then on the agent sends a `statusUpdate` at each change. */
  sync(): { facts: Record<string, Value>; units: UnitUpdate[] };
  /** Answers once the assignment is on disk. */
  ensureUnit(assignment: Assignment): void;
  /** Answers once the unit's processes and its directory are gone. */
  removeUnit(unit: UnitIdentity): { warnings: string[] };
  /** Answers once no connection to the unit's ports is left, or after `timeout`. */
  awaitQuiet(request: { unit: string; timeout: number }): { quiet: boolean };
  /** The TCP ports on which anything listens, at any address of the host. */
  portsInUse(): number[];
  missingBlobs(request: { hashes: string[] }): string[];
  /** Uploads a file, one piece at a time. The last piece is empty. */
  putBlob(piece: { sha256: string; offset: number; base64: string }): void;
  readLog(request: { unit: string; cursor?: Value; lines?: number }): { text: string; cursor: Value };
  readMetrics(): Record<string, Record<string, number>>;
  inspectUnit(request: { unit: string }): Inspection;
  runJob(request: { id: string; unit: string; job: Job }): JobResult;
  cancelJob(request: { id: string }): void;
}

/** What an agent tells its controller. */
export interface ControllerCalls {
  statusUpdate(update: { units: UnitUpdate[] }): void;
  /** The agent reads no more of the job's output until this is answered. */
  output(piece: { job: string; stream: 'stdout' | 'stderr'; text: string }): void;
}
