// Joins the events of all controllers into one feed.
import type { Feed } from '../../controller/controller.ts';
import type { StreamEvent } from '../../model/api/events.ts';
import type { Membership } from '../../store/tables/leases.ts';
import type { ForwardedRequest, Relay } from './relay.ts';

/** The internal route for the events of a controller's own deployments. Its stream begins with a reset. */
export const OWN_EVENTS = 'ownEvents';

const EVENTS_REQUEST: ForwardedRequest = {
  route: OWN_EVENTS,
  caller: { name: '', role: 'viewer' },
  local: false,
  credentials: {},
  params: {},
  query: undefined,
  body: undefined,
};

/** Publishes the events of every controller to `feed`, including those of controllers that join later. */
export function followMembers(relay: Relay, feed: Feed): void {
  const followed = new Set<string>();
  const followNew = ({ members }: Membership): void => {
    for (const member of members.filter(({ name }) => !followed.has(name))) {
      followed.add(member.name);
      let hasEvents = false;
      const publish = async (value: unknown): Promise<void> => {
        const event = value as StreamEvent;
        hasEvents = true;
        if (event.kind !== 'ping') feed.publish([event]);
      };
      // Errors are ignored: the next membership update follows the controller again if it is still there.
      void relay
        .sendToMember(member, EVENTS_REQUEST, publish, new AbortController().signal)
        .catch(() => {})
        .then(() => {
          followed.delete(member.name);
          // The controller's last events may no longer be true, so readers must fetch everything again.
          if (hasEvents) feed.publish([{ kind: 'reset' }]);
        });
    }
  };
  followNew(relay.leaseManager.membership);
  relay.leaseManager.onMembership(followNew);
}
