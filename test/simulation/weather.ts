import type { Random } from './scheduler.ts';

/** How likely each fault is, at each chance that it has. */
export interface Weather {
  /** Before and after each commit and each call to the cloud. */
  crash: number;
  freeze: number;
  /** Of a call to the cloud. */
  throttle: number;
  lostRequest: number;
  lateRequest: number;
  lostReply: number;
  lateReply: number;
  /** Of a new machine. */
  refusal: number;
  lag: number;
  /** Of a call to the store. */
  storeFailure: number;
  storeDelay: number;
  /** Of a message to or from an agent. */
  reset: number;
  stall: number;
}

const WORST: Weather = {
  crash: 0.02,
  freeze: 0.04,
  throttle: 0.2,
  lostRequest: 0.1,
  lateRequest: 0.2,
  lostReply: 0.15,
  lateReply: 0.1,
  refusal: 0.2,
  lag: 0.8,
  storeFailure: 0.03,
  storeDelay: 0.03,
  reset: 0.01,
  stall: 0.02,
};

export const CALM = Object.fromEntries(Object.keys(WORST).map((fault) => [fault, 0])) as Weather;

/** Each history leaves out about half of the faults, since with all of them at once little gets far. */
export function drawWeather(random: Random, isShared: boolean): Weather {
  const rates = Object.entries(WORST).map(([fault, worst]) => [fault, random.chance(0.5) ? worst * random.next() : 0]);
  // A freeze is what leases are for, and to a lone controller only a delay.
  return { ...Object.fromEntries(rates), ...(isShared && { freeze: WORST.freeze * random.next() }) };
}
