// Finds the controller that has a deployment, and has it answer. A request waits out a take-over.

import type { Controller } from '../../controller/controller.ts';
import type { Tenancy } from '../../controller/leases.ts';
import { sleep } from '../../controller/world.ts';
import { BilletError } from '../../model/errors.ts';
import { withoutPaths } from '../../model/machines/credentials.ts';
import type { Bus } from '../../store/postgres/bus.ts';
import { CommitInDoubt } from '../../store/store.ts';
import { isOpenTo, type Lease, LeaseLost, type Member } from '../../store/tables/leases.ts';
import type { Asking } from '../server/route.ts';
import { RelayLink, type Sink, Vanished } from './link.ts';

/** A request, once its caller has been admitted and its body read. */
export interface Question extends Omit<Asking<unknown, unknown>, 'call' | 'param' | 'signal'> {
  /** The route's name. */
  route: string;
  params: Record<string, string>;
}

export type Handler = (question: Question, send: Sink, signal: AbortSignal) => Promise<unknown>;

export interface Errand {
  deployment: string;
  question: Question;
  send: Sink;
  signal: AbortSignal;
  /** It needs the lease even if nothing is on record under that name. */
  claims?: boolean;
  /** It changes nothing, so it can be asked again. */
  reads?: boolean;
}

interface Envelope {
  question: Question;
  /** The asker's. */
  host: string;
  lease?: Lease;
}

/** Nothing, if the lease had passed on and nothing was done. */
type Reply = { value: unknown } | undefined;

export class Stranded extends BilletError {
  constructor({ deployment, holder }: Lease) {
    const why = `its machines are on the host of controller ${holder}, which is not running`;
    super('unavailable', `cannot reach "${deployment}": ${why}; run "billet controller start" there`);
  }
}

const PATIENCE = 30_000;
const PAUSE = 100;

export class Relay {
  readonly controller: Controller;
  readonly tenancy: Tenancy;
  readonly #link: RelayLink<Envelope>;
  readonly #handle: Handler;

  constructor(controller: Controller, tenancy: Tenancy, bus: Bus, handle: Handler) {
    this.controller = controller;
    this.tenancy = tenancy;
    this.#handle = handle;
    this.#link = new RelayLink(controller.world, bus, (...asked) => this.#answer(...asked));
  }

  async atHolder(errand: Errand): Promise<unknown> {
    const { clock } = this.controller.world;
    let sent = false;
    const send: Sink = (value) => {
      sent = true;
      return errand.send(value);
    };
    for (const deadline = clock.now() + PATIENCE; clock.now() < deadline; await this.pause()) {
      errand.signal.throwIfAborted();
      const reply = await this.#try({ ...errand, send }).catch((error) => {
        if (error instanceof Vanished && !sent && (errand.reads || !error.asked)) return undefined;
        throw error;
      });
      if (reply) return reply.value;
      if (sent) throw new Vanished(true);
    }
    throw this.tenancy.trouble ?? new LeaseLost(errand.deployment);
  }

  async atMember(member: Member, question: Question, send: Sink, signal: AbortSignal): Promise<unknown> {
    return (await this.#ask(member, question, undefined, send, signal))?.value;
  }

  pause(): Promise<void> {
    return sleep(this.controller.world.clock, PAUSE);
  }

  /** The lease is read afresh each time, so a controller that has just woken answers nothing from stale memory. */
  async #try({ deployment, question, send, signal, claims }: Errand): Promise<Reply> {
    const { tenancy } = this;
    const { leases } = this.controller.world.store;
    let lease = await leases.find(deployment);
    if (!lease?.used && !claims) return { value: await this.#handle(question, send, signal) };
    if (!lease || (!tenancy.holds(lease) && isOpenTo(lease, tenancy.seat.name))) {
      await tenancy.take(deployment);
      lease = await leases.find(deployment);
      if (!lease || !tenancy.holds(lease)) return undefined;
    }
    if (tenancy.holds(lease)) return this.#answer({ question, host: tenancy.seat.host, lease }, send, signal);
    if (!lease.attended) throw new Stranded(lease);
    const members = await leases.members();
    const holder = members.find(({ name }) => name === lease.holder);
    return holder && this.#isAmong(members) ? this.#ask(holder, question, lease, send, signal) : undefined;
  }

  /** One that has just woken, or whose database has just come back, has no session for a moment. */
  #isAmong(members: Member[]): boolean {
    try {
      const own = this.tenancy.seat.session();
      return members.some(({ session }) => session === own);
    } catch {
      return false;
    }
  }

  #ask(member: Member, question: Question, lease: Lease | undefined, send: Sink, signal: AbortSignal): Promise<Reply> {
    const { name, host } = this.tenancy.seat;
    const envelope = { question, host, lease };
    if (member.name === name) return this.#answer(envelope, send, signal);
    return this.#link.ask(member.session, envelope, send, signal) as Promise<Reply>;
  }

  async #answer({ question, host, lease }: Envelope, send: Sink, signal: AbortSignal): Promise<Reply> {
    const isLost = (): boolean => lease !== undefined && !this.tenancy.holds(lease);
    if (isLost()) return undefined;
    // On this host, another's path leads nowhere, or to somebody else's file.
    const credentials = host === this.tenancy.seat.host ? question.credentials : withoutPaths(question.credentials);
    try {
      return { value: await this.#handle({ ...question, credentials }, send, signal) };
    } catch (error) {
      if (isLost() && !(error instanceof CommitInDoubt)) return undefined;
      throw error;
    }
  }
}
