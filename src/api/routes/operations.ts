// Routes for operations, and for the stream of all events.
import * as z from 'zod';
import type { Controller, Feed } from '../../controller/controller.ts';
import { type Route, route } from '../server/route.ts';

export function operationRoutes(controller: Controller, feed: Feed): Route[] {
  return [
    route({
      at: 'GET /operations',
      name: 'listOperations',
      summary: 'List the latest operations, newest first',
      access: 'viewer',
      query: z.object({ deployment: z.string().optional() }),
      response: 'Operations',
      json: ({ query }) => controller.operations(query.deployment),
    }),
    route({
      at: 'GET /operations/:id',
      name: 'getOperation',
      summary: "Show an operation's task tree",
      access: 'viewer',
      response: 'OperationTree',
      json: ({ param }) => controller.operation(param('id')),
    }),
    route({
      at: 'GET /operations/:id/events',
      name: 'followOperation',
      summary: "Follow an operation to its end, with a job's whole output",
      // A job waits for its readers, so a viewer could hold it up.
      access: 'operator',
      response: 'OperationEvent',
      type: 'application/x-ndjson',
      stream: ({ param }, send, signal) => controller.watchOperation(param('id'), send, signal),
    }),
    route({
      at: 'POST /operations/:id/cancel',
      name: 'cancel',
      summary: 'End an operation, and release the machines that it has not used',
      access: 'operator',
      response: 'Cancelled',
      async json({ param, caller }) {
        const { id, deployment } = await controller.operation(param('id'));
        return controller.withDeployment(deployment, (found) => found.cancel(id, caller.name));
      },
    }),
    route({
      at: 'GET /events',
      name: 'followEvents',
      summary: 'Follow every change. With the header Last-Event-ID, it goes on from that event.',
      access: 'viewer',
      response: 'Event',
      type: 'text/event-stream',
      async stream({ context }, send, signal) {
        await feed.follow(context.req.header('last-event-id'), send, signal);
        // The client has left or fallen behind, so whatever is still buffered for it is stale.
        context.env.outgoing.destroy();
      },
    }),
  ];
}
