// Joins the events of all controllers into one feed.
import type { Feed } from '../../controller/feed.ts';
import type { StreamEvent } from '../../model/api/events.ts';
import type { Roll } from '../../store/tables/leases.ts';
import type { Question, Relay } from './relay.ts';

/** Asks a controller for the events of its own deployments. They begin with a reset. */
export const OWN_EVENTS = 'ownEvents';

const QUESTION: Question = {
  route: OWN_EVENTS,
  caller: { name: '', role: 'viewer' },
  local: false,
  credentials: {},
  params: {},
  query: undefined,
  body: undefined,
};

/** From now on, and of each controller that joins. */
export function followMembers(relay: Relay, feed: Feed): void {
  const followed = new Set<string>();
  const followNew = ({ members }: Roll): void => {
    for (const member of members.filter(({ name }) => !followed.has(name))) {
      followed.add(member.name);
      let wasHeard = false;
      const pass = async (value: unknown): Promise<void> => {
        const event = value as StreamEvent;
        wasHeard = true;
        if (event.kind !== 'ping') feed.publish([event]);
      };
      // However it ends, the next roll says whether there is anyone to follow again.
      void relay
        .atMember(member, QUESTION, pass, new AbortController().signal)
        .catch(() => {})
        .then(() => {
          followed.delete(member.name);
          // Its last events may no longer be true, and no more will come.
          if (wasHeard) feed.publish([{ kind: 'reset' }]);
        });
    }
  };
  followNew(relay.tenancy.roll);
  relay.tenancy.onRoll(followNew);
}
