// Forwards a request to the controller that holds its deployment's lease, waiting for a take-over if one is under way.

import type { Controller, LeaseManager } from '../../controller/controller.ts';
import { sleep } from '../../controller/controller.ts';
import { BilletError } from '../../model/errors.ts';
import type { Bus } from '../../store/postgres/bus.ts';
import { CommitInDoubt } from '../../store/store.ts';
import { isOpenTo, type Lease, LeaseLost, type Member } from '../../store/tables/leases.ts';
import type { ApiRequest } from '../server/route.ts';
import { PeerGone, RelayLink, type Sink } from './link.ts';

/** A request in the form that can be sent to another controller: its caller is authenticated, and its body read. */
export interface ForwardedRequest extends Omit<ApiRequest<unknown, unknown>, 'context' | 'param' | 'signal'> {
  /** The route's name. */
  route: string;
  params: Record<string, string>;
}

export type Handler = (request: ForwardedRequest, send: Sink, signal: AbortSignal) => Promise<unknown>;

/** A request on its way to the holder of a deployment's lease. */
export interface Dispatch {
  deployment: string;
  request: ForwardedRequest;
  send: Sink;
  signal: AbortSignal;
  /** The request needs the lease even if no deployment has that name yet. */
  needsLease?: boolean;
  /** The request changes nothing, so it can be retried. */
  readOnly?: boolean;
}

/** What one controller sends another. Controllers of different versions read it, so its keys must not change. */
interface Envelope {
  question: ForwardedRequest;
  /** The host of the sending controller. */
  host: string;
  lease?: Lease;
}

/** Undefined if the lease had moved to another controller, and nothing was done. */
type Reply = { value: unknown } | undefined;

/** A deployment's lease cannot move, and the controller that holds it is not running. */
export class OwnerOffline extends BilletError {
  constructor({ deployment, holder }: Lease) {
    const why = `its machines are on the host of controller ${holder}, which is not running`;
    super('unavailable', `cannot reach "${deployment}": ${why}; run "billet controller start" there`);
  }
}

const TAKE_OVER_TIMEOUT_MS = 30_000;
const RETRY_INTERVAL_MS = 100;

export class Relay {
  readonly controller: Controller;
  readonly leaseManager: LeaseManager;
  readonly #link: RelayLink<Envelope>;
  readonly #handle: Handler;

  constructor(controller: Controller, leaseManager: LeaseManager, bus: Bus, handle: Handler) {
    this.controller = controller;
    this.leaseManager = leaseManager;
    this.#handle = handle;
    this.#link = new RelayLink(controller.env, bus, (...args) => this.#handleEnvelope(...args));
  }

  async sendToOwner(dispatch: Dispatch): Promise<unknown> {
    const { clock } = this.controller.env;
    let sent = false;
    const send: Sink = (value) => {
      sent = true;
      return dispatch.send(value);
    };
    for (const deadline = clock.now() + TAKE_OVER_TIMEOUT_MS; clock.now() < deadline; await this.pause()) {
      dispatch.signal.throwIfAborted();
      const reply = await this.#attempt({ ...dispatch, send }).catch((error) => {
        if (error instanceof PeerGone && !sent && (dispatch.readOnly || !error.delivered)) return undefined;
        throw error;
      });
      if (reply) return reply.value;
      if (sent) throw new PeerGone(true);
    }
    throw this.leaseManager.lastError ?? new LeaseLost(dispatch.deployment);
  }

  async sendToMember(member: Member, request: ForwardedRequest, send: Sink, signal: AbortSignal): Promise<unknown> {
    return (await this.#sendTo(member, request, undefined, send, signal))?.value;
  }

  pause(): Promise<void> {
    return sleep(this.controller.env.clock, RETRY_INTERVAL_MS);
  }

  /**
   * Makes one attempt. The lease is read each time, so that a controller that was suspended never replies from stale
   * memory.
   */
  async #attempt({ deployment, request, send, signal, needsLease }: Dispatch): Promise<Reply> {
    const { leaseManager } = this;
    const { leases } = this.controller.env.store;
    let lease = await leases.find(deployment);
    if (!lease?.used && !needsLease) return { value: await this.#handle(request, send, signal) };
    if (!lease || (!leaseManager.holds(lease) && isOpenTo(lease, leaseManager.member.name))) {
      await leaseManager.take(deployment);
      lease = await leases.find(deployment);
      if (!lease || !leaseManager.holds(lease)) return undefined;
    }
    if (leaseManager.holds(lease))
      return this.#handleEnvelope({ question: request, host: leaseManager.member.host, lease }, send, signal);
    if (!lease.holderAlive) throw new OwnerOffline(lease);
    const members = await leases.members();
    const holder = members.find(({ name }) => name === lease.holder);
    return holder && this.#isMember(members) ? this.#sendTo(holder, request, lease, send, signal) : undefined;
  }

  /** Whether this controller is a member. After a suspension or a database outage, it has no session for a moment. */
  #isMember(members: Member[]): boolean {
    try {
      const own = this.leaseManager.member.session();
      return members.some(({ session }) => session === own);
    } catch {
      return false;
    }
  }

  #sendTo(
    member: Member,
    request: ForwardedRequest,
    lease: Lease | undefined,
    send: Sink,
    signal: AbortSignal,
  ): Promise<Reply> {
    const { name, host } = this.leaseManager.member;
    const envelope = { question: request, host, lease };
    if (member.name === name) return this.#handleEnvelope(envelope, send, signal);
    return this.#link.request(member.session, envelope, send, signal) as Promise<Reply>;
  }

  async #handleEnvelope({ question: request, host, lease }: Envelope, send: Sink, signal: AbortSignal): Promise<Reply> {
    const isLost = (): boolean => lease !== undefined && !this.leaseManager.holds(lease);
    if (isLost()) return undefined;
    // Paths from another host are dropped: here they would lead nowhere, or to somebody else's file.
    const credentials =
      host === this.leaseManager.member.host
        ? request.credentials
        : this.controller.env.locationTypes.withoutLocalOnly(request.credentials);
    try {
      return { value: await this.#handle({ ...request, credentials }, send, signal) };
    } catch (error) {
      if (isLost() && !(error instanceof CommitInDoubt)) return undefined;
      throw error;
    }
  }
}
